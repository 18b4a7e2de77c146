/* The command that writes a first job file for a source file. */
#pragma once

#include "arguments.h"
#include "service.h"

bool qn_command_init(QnService *service, const QnArguments *arguments, GError **error);
