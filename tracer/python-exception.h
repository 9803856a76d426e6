#pragma once

// In a recorded run, has the interpreter of this process, if any, leave its uncaught exception in FOLDER/PID.exception.
// Needs the lock, and no GIL.
void watch_python_exception(void);
