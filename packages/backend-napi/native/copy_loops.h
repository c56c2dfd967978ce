// The ways in which one thread copies memory. They differ in what they leave in the processor's caches.
#pragma once

#include <cstddef>

namespace warpline {

using CopyLoop = void (*)(char* target, const char* source, size_t size);

// The best on this processor for a `CopyPurpose` of core, numbered as in addon.ts.
CopyLoop copyLoopFor(unsigned purpose);

}  // namespace warpline
