"""Running a hook, action or command: its process, its context and its tools' socket."""
