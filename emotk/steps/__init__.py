"""The steps that systems are made of. Each kind is a subclass of `step.Step`, in its own file."""
