#include "operands.h"

#include "arithmetic.h"
#include "control.h"
#include "matrices.h"
#include "memory_accesses.h"
#include "textures.h"
