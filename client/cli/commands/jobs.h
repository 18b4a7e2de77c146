/* The commands that ask one thing about jobs and print the answer. */
#pragma once

#include "arguments.h"
#include "service.h"

bool qn_command_jobs(QnService *service, const QnArguments *arguments, GError **error);
bool qn_command_show(QnService *service, const QnArguments *arguments, GError **error);
bool qn_command_cancel(QnService *service, const QnArguments *arguments, GError **error);
