"""Each module here is the command of its name, and defines it as `command`."""
