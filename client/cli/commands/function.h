/* The commands for stored functions. */
#pragma once

#include "arguments.h"
#include "service.h"

bool qn_command_function_put(QnService *service, const QnArguments *arguments, GError **error);
bool qn_command_function_ls(QnService *service, const QnArguments *arguments, GError **error);
bool qn_command_function_rm(QnService *service, const QnArguments *arguments, GError **error);
