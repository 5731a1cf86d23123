// Tunes glibc's malloc for the reader. Growing its heaps would take a fifth of the time for a small
// binary: a system call for each step, which stalls other threads, and a page fault for each 4 KiB.
#pragma once

namespace dwarfcov {

/// Makes the heaps grow in large steps, and asks for huge pages for the first step of as many heaps
/// as there will be threads. It holds for the whole process, and is only a hint.
void tune_malloc(unsigned threads);

} // namespace dwarfcov
