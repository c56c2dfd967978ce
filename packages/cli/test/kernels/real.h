#ifdef WIDE
typedef double real;
#else
typedef float real;
#endif
