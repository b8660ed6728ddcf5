// Chooses the command, runs it, and turns its status into a message and an exit code.
#pragma once

// `words` are the arguments after the program's name.
int command_main(char **words);
