// A fifth of the time that a small binary takes to read would go to growing glibc's heaps: a system
// call for each step, which stalls the other threads' page faults, and a fault for each 4 KiB.
#pragma once

namespace dwarfcov {

/// Makes the heaps grow in large steps, and asks for huge pages for the first step of as many heaps
/// as there will be threads. It holds for the whole process, and is only a hint.
void prepare_heaps(unsigned threads);

} // namespace dwarfcov
