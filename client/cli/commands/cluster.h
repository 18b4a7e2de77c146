/* The commands that describe the cluster. */
#pragma once

#include "arguments.h"
#include "service.h"

bool qn_command_nodes(QnService *service, const QnArguments *arguments, GError **error);
bool qn_command_devices(QnService *service, const QnArguments *arguments, GError **error);
