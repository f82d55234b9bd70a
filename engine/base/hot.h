// Marks the few functions that a pair spends its time in.
#pragma once

#include <cstdint>  // for __GLIBC__

// Everything that they call is inlined. Where the loader can choose between copies, each is also
// compiled for x86-64-v3, whose bit instructions take a tenth off; sanitizers start too late for
// that.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define COREPIN_HOT [[gnu::flatten, gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define COREPIN_HOT [[gnu::flatten]]
#endif
