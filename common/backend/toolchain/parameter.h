/* Describes one parameter of a C function, from DWARF, in the terms of a signature. */
#pragma once

#include "backend/artifact.h"
#include "debug_type.h"

/* What it points to is in the arena. */
QnParameter qn_parameter_describe(Dwarf_Die *die, QnArena *arena);
