#include "metrics/frames/frame_reader.h"

#include "metrics/dwarf/function_index.h"
#include "metrics/dwarf/object_reader.h"
#include "metrics/frames/addresses.h"
#include "metrics/model/filter.h"

#include "llvm/ADT/StringExtras.h"

#include <map>

namespace dwarfcov {
namespace {

using Variable = v1::FrameVariable;

bool covers(RangeSpan ranges, uint64_t address) { return contains(ranges, {address, address + 1}); }

/// A binary, and the one function of it that was read last.
class FrameReader {
  FileNames file_names;
  const ObjectReader object;

public:
  FrameReader(const std::string &path, const AnalyzeOptions &options)
      : file_names(options.source_root, ""),
        object(parse_object(map_input(path, options.architecture)), options.search_paths(),
               file_names, options.threads),
        path(path) {
    if (!info.main_file())
      throw_error("has no debug info; compile with -g, and do not strip it");
    for (const Unit *each : info.units()) {
      const Unit &owner = each->skeleton_or_self();
      RangeSet &ranges = unit_ranges.emplace_back();
      read_code_ranges(Entry({&owner, owner.root}), info.code(), ranges);
    }
  }

  /// Reads the function at `address`, and returns whether there is one.
  bool load(uint64_t address) {
    if (!body.instances.empty() && covers(body.code(), address))
      return true;
    for (auto [each, ranges] : llvm::zip(info.units(), unit_ranges)) {
      const char *entry =
          covers(ranges, address) ? find_function(*each, info.code(), address) : nullptr;
      if (!entry)
        continue;
      body.clear();
      unit = each;
      files.emplace(*unit);
      reader = object.open_unit(*unit, scratch);
      reader->read(entry, body, &supplying_calls);
      return true;
    }
    return false;
  }

  /// Returns the copies of functions at `address`, innermost first.
  std::vector<uint32_t> instances_at(uint64_t address) const {
    std::vector<uint32_t> found;
    for (uint32_t index = body.instances.size(); index-- > 0;)
      if (covers(body.ranges_of(body.instances[index].scope), address))
        found.push_back(index);
    return found;
  }

  /// `described` has the arguments that the caller describes, if the caller is known.
  std::vector<LocatedFrame> frames(uint64_t address, bool is_in_call,
                                   std::optional<uint64_t> described) {
    uint64_t inside = address - is_in_call;
    auto [file, line] = line_at(inside);
    std::vector<LocatedFrame> result;
    for (uint32_t index : instances_at(inside)) {
      const Body::Instance &instance = body.instances[index];
      const FunctionKey &key = instance.function->key;
      LocatedFrame &located = result.emplace_back(
          LocatedFrame{.unit = join_path(unit->skeleton_or_self().directory, unit->name),
                       .directory = unit->skeleton_or_self().directory.str(),
                       .producer = unit->producer.str(),
                       .defining_file = key.file.str()});
      v1::StackFrame &frame = located.frame;
      set_function_and_file(frame, key);
      frame.set_binary(as_text(path));
      frame.set_address(address);
      frame.set_is_in_call(is_in_call);
      frame.set_is_inlined(index != 0);
      frame.set_file(name_of(std::exchange(file, instance.call_file)));
      frame.set_line(std::exchange(line, instance.call_line));
      for (const Body::Variable &variable : body.variables)
        if (variable.instance == index && !variable.source->key.name.empty() &&
            covers(body.ranges_of(variable.scope), inside))
          *frame.add_variables() = describe(variable, inside, is_in_call, described);
    }
    return result;
  }

  /// What the call that returns to `address` describes, given what its own caller does.
  Arguments supplied_at(uint64_t address, uint64_t described) const {
    Arguments supplied;
    for (auto [supply, call] : llvm::zip(body.supplies, supplying_calls))
      if (call == address && (supply.condition.registers & ~described) == 0)
        supplied = {supply.arguments.function, supplied.registers | supply.arguments.registers};
    return supplied;
  }

  const std::string path;
  const DebugInfo &info = object.debug_info();
  Body body;

private:
  std::string name_of(uint32_t file) { return as_text(file_names.name_of(files->path_of(file))); }

  /// Like gdb, this passes over rows without a line, and prefers a statement at the same address.
  std::pair<uint32_t, uint32_t> line_at(uint64_t address) const {
    const LineRow *best = nullptr;
    for (const Sequence &sequence : scratch.lines.sequences)
      if (!best && sequence.begin <= address && address < sequence.end)
        for (const LineRow &row : scratch.lines.rows_of(sequence))
          if (row.address <= address && row.line != 0 &&
              (!best || row.address != best->address || row.is_stmt || !best->is_stmt))
            best = &row;
    return {best ? best->file : 0, best ? best->line : 0};
  }

  Variable describe(const Body::Variable &variable, uint64_t address, bool is_in_call,
                    std::optional<uint64_t> described) {
    Variable result;
    result.set_name(as_text(variable.source->key.name));
    result.set_line(variable.source->key.line);
    result.set_state(Variable::STATE_MISSING);
    llvm::ArrayRef<Body::Location> locations = body.locations_of(variable);
    result.set_has_any_location(!locations.empty());
    const Body::Location *own = llvm::find_if(
        locations, [&](const Body::Location &each) { return covers(each.range, address); });
    if (own != locations.end()) {
      result.set_location(own->place.describe(abi));
      result.set_state(!is_available(own->place.kind()) ? Variable::STATE_PARTIAL
                       : is_in_call && abi.is_known() && !own->survives_calls()
                           ? Variable::STATE_MISLEADING
                       : own->needs == 0                 ? Variable::STATE_AVAILABLE
                       : !described                      ? Variable::STATE_DEPENDS_ON_CALLER
                       : (own->needs & ~*described) == 0 ? Variable::STATE_AVAILABLE
                                                         : Variable::STATE_MISSING);
    }
    if (result.state() != Variable::STATE_MISSING)
      return result;
    const Body::Location *last = nullptr;
    for (const Body::Location &each : locations)
      if (each.range.end <= address && each.needs == 0 && is_available(each.place.kind()) &&
          (!last || each.range.end > last->range.end))
        last = &each;
    if (last) {
      auto [file, line] = line_at(last->range.end - 1);
      result.set_last_location(last->place.describe(abi));
      result.set_last_file(name_of(file));
      result.set_last_line(line);
    }
    return result;
  }

  const Abi &abi = object.object_abi();
  std::vector<RangeSet> unit_ranges;
  const Unit *unit = nullptr;
  std::optional<LineTable> files;
  ObjectReader::Scratch scratch;
  std::vector<uint64_t> supplying_calls;
  std::unique_ptr<BodyReader> reader;
};

void append_numbered(std::vector<LocatedFrame> frames, std::vector<LocatedFrame> &all) {
  for (auto [number, located] : llvm::enumerate(frames)) {
    located.frame.set_number(number);
    all.push_back(std::move(located));
  }
}

FramesAt read_frames_at(FrameReader &reader, const Addresses &addresses, size_t max_addresses) {
  std::vector<LocatedFrame> all;
  size_t listed = 0;
  std::set<std::pair<uint64_t, uint32_t>> copies;
  for (uint64_t address : addresses.all) {
    if (listed == max_addresses)
      return {std::move(all), /*is_cut=*/true};
    bool is_in_call = addresses.may_be_return_address && reader.load(address - 1) &&
                      llvm::binary_search(reader.body.calls, address - 1);
    if (!is_in_call && !reader.load(address))
      continue;
    if (addresses.line != 0 &&
        !copies.emplace(reader.body.code().front().begin, reader.instances_at(address).front())
             .second)
      continue;
    ++listed;
    append_numbered(reader.frames(address, is_in_call, std::nullopt), all);
  }
  if (all.empty()) {
    throw_first(reader.info.problems());
    throw_error("no function at 0x" + llvm::utohexstr(addresses.all.front(), /*LowerCase=*/true) +
                " has debug info");
  }
  return {std::move(all)};
}

} // namespace

llvm::Expected<FramesAt> frames_at(const std::string &binary, llvm::StringRef place,
                                   const AnalyzeOptions &options, size_t max_addresses) try {
  FrameReader reader(binary, options);
  return read_frames_at(reader, find_addresses(reader.info, place, options.threads), max_addresses);
} catch (const ReadError &failure) {
  return llvm::createStringError(binary + ": " + failure.what());
}

llvm::Expected<std::vector<LocatedFrame>> frames_of(llvm::ArrayRef<ReturnPoint> stack,
                                                    const std::string &program,
                                                    const AnalyzeOptions &options) try {
  std::map<std::string, FrameReader> readers;
  readers.try_emplace(program, program, options);
  std::map<std::string, std::string> unreadable = {{"", "it is in no file that is at hand"}};
  // From the outermost frame inwards, since each caller decides its callee's entry values.
  std::vector<LocatedFrame> reversed;
  Arguments supplied;
  for (const ReturnPoint &point : llvm::reverse(stack)) {
    Arguments from_caller = std::exchange(supplied, {});
    std::string problem = "no debug info covers it";
    try {
      if (auto known = unreadable.find(point.binary); known != unreadable.end())
        throw_error(known->second);
      FrameReader &reader = readers.try_emplace(point.binary, point.binary, options).first->second;
      if (reader.load(point.address - point.is_in_call)) {
        uint64_t described =
            from_caller.function == reader.body.callee_hash ? from_caller.registers : 0;
        std::vector<LocatedFrame> frames =
            reader.frames(point.address, point.is_in_call, described);
        llvm::append_range(reversed, llvm::reverse(frames));
        supplied = reader.supplied_at(point.address, described);
        continue;
      }
    } catch (const ReadError &failure) {
      problem = failure.what();
      if (!readers.contains(point.binary))
        unreadable[point.binary] = problem;
    }
    v1::StackFrame &frame = reversed.emplace_back().frame;
    set_function_and_file(frame, {.name = point.symbol});
    frame.set_binary(as_text(point.binary));
    frame.set_address(point.address);
    frame.set_is_in_call(point.is_in_call);
    frame.set_problem(as_text(problem));
  }
  std::vector<LocatedFrame> all;
  append_numbered({reversed.rbegin(), reversed.rend()}, all);
  return all;
} catch (const ReadError &failure) {
  return llvm::createStringError(program + ": " + failure.what());
}

} // namespace dwarfcov
