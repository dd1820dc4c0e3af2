/* Each command is called like main, with its own name as argv[0] and getopt's state reset. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include <stdio.h>

/* Beside EXIT_SUCCESS and EXIT_FAILURE: the command line was wrong. */
enum { EXIT_USAGE = 2 };

int bench_command(int argc, char **argv);
int devices_command(int argc, char **argv);
int check_command(int argc, char **argv);

/* json.c: writes `text` quoted and escaped, or null for NULL. */
void json_string(FILE *file, const char *text);

#endif
