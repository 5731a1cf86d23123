// Lists the frames and variables that a debugger has at one address. Only the function at that
// address is decoded.
#pragma once

#include "dwarfcov/v1/frames.pb.h"
#include "metrics/score/analyze.h"

namespace dwarfcov {

/// A frame, with what is needed to compile its function again.
struct LocatedFrame {
  v1::StackFrame frame;
  std::string unit;
  std::string directory;
  std::string producer;
  /// The file that defines the function, as reports name it.
  std::string defining_file;
};

/// One frame of the machine's stack.
struct ReturnPoint {
  /// Empty if the address is in no file.
  std::string binary;
  uint64_t address = 0;
  bool is_in_call = false;
  std::string symbol;
};

struct FramesAt {
  std::vector<LocatedFrame> frames;
  /// The place has more addresses than were asked for.
  bool is_cut = false;
};

/// `place` is an ADDRESS, SYMBOL+OFFSET or FILE:LINE. A line has the frames of its first statement
/// in each copy of its function, up to `max_addresses`.
llvm::Expected<FramesAt> frames_at(const std::string &binary, llvm::StringRef place,
                                   const AnalyzeOptions &options, size_t max_addresses);

/// `stack` starts with the innermost frame. What cannot be read is a frame's `problem`, except that
/// `program` must have debug info.
llvm::Expected<std::vector<LocatedFrame>> frames_of(llvm::ArrayRef<ReturnPoint> stack,
                                                    const std::string &program,
                                                    const AnalyzeOptions &options);

} // namespace dwarfcov
