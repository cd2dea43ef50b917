// Every kernel here takes the length of its output, the address of its uniform, its inputs and its output.
#include <stddef.h>
#include <tgmath.h>

// For the functions that are shared with the GPU's C.
#define FUNCTION static inline
#define rsqrt(x) (1.0f / sqrt(x))
