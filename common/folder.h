/* Folders: where Quern is installed, and making and removing those it works in. */
#pragma once

#include "error.h"

/* The path of a part of this installation, such as "bin/quern-node". The caller frees it. */
char *qn_install_path(const char *relative);

/* Makes a folder and its parents, for the owner alone. */
bool qn_folder_make(const char *path, GError **error);

/* Gets the names in a folder onto the disk. */
bool qn_folder_sync(const char *path, GError **error);

/* Removes a file or a whole tree as far as it can, without following links. */
void qn_folder_remove(const char *path);
