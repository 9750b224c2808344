"""From a file or stream in any format to its samples."""
