// The command's parent within the sandbox. It leads the new session and does there what a shell would: starts
// the command as a process group, moves it between foreground and background, and sees it stop and end.
#pragma once

#define JOB_INSIDE_FLAG "--inside" // the program runs as that process when this is its first argument

// Takes the words after that flag.
int inside_main(char **words);
