/* The subcommands. Each takes its own name as argv[0], and prints nothing of a failure. */
#pragma once

#include "device/error.h"

bool sino_command_pulsar(char **argv, SinoError *error);
bool sino_command_ct(char **argv, SinoError *error);
bool sino_command_run(char **argv, SinoError *error);
bool sino_command_merge(char **argv, SinoError *error);
bool sino_command_control(char **argv, SinoError *error);
bool sino_command_simulate(char **argv, SinoError *error);
bool sino_command_sensitivity(char **argv, SinoError *error);
bool sino_command_info(char **argv, SinoError *error);
bool sino_command_archive(char **argv, SinoError *error);
bool sino_command_listen(char **argv, SinoError *error);
bool sino_command_keygen(char **argv, SinoError *error);
bool sino_command_demo(char **argv, SinoError *error);
bool sino_command_doctor(char **argv, SinoError *error);
bool sino_command_bench(char **argv, SinoError *error);
