"""Commands that only recipes call. They run as `emotk NAME`, and are not on PATH."""
