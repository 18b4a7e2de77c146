/* The commands for datasets. */
#pragma once

#include "arguments.h"
#include "service.h"

bool qn_command_data_put(QnService *service, const QnArguments *arguments, GError **error);
bool qn_command_data_get(QnService *service, const QnArguments *arguments, GError **error);
bool qn_command_data_ls(QnService *service, const QnArguments *arguments, GError **error);
bool qn_command_data_rm(QnService *service, const QnArguments *arguments, GError **error);
