// A finding must be certain. So a location counts only where its variable is in scope, and a call
// counts only if nothing suggests that the compiler knew more of its callee than the ABI says.
#include "metrics/lint/unit_linter.h"

#include "metrics/dwarf/address_lists.h"
#include "metrics/dwarf/declarations.h"
#include "metrics/dwarf/expression_check.h"
#include "metrics/dwarf/function_index.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov::lint {
namespace {

using namespace llvm::dwarf;

struct Variable {
  EntryRef entry;
  EntryRef function;
  AttributeValue location;
  /// An index into the function's scopes.
  size_t scope;
};

struct CallSite {
  uint64_t return_address;
  EntryRef callee;
  /// Whether an argument is in rdi or rsi, which rules out `ms_abi`.
  bool is_system_v = false;
};

bool has_on_chain(EntryRef entry, Slot slot) {
  return follow_origins(Entry(entry), [&](const Entry &link) { return link.has(slot); });
}

class UnitLinter {
public:
  UnitLinter(const Unit &unit, llvm::ArrayRef<const char *> functions, const LintContext &context,
             CodeReader &reader)
      : unit(unit), functions(functions), context(context), reader(reader), budget(unit),
        is_gcc(unit.producer.starts_with("GNU ")),
        describes_calls(unit.abbreviations->any_has(DW_AT_call_return_pc) ||
                        unit.abbreviations->any_has(DW_AT_call_origin) || is_gcc ||
                        unit.abbreviations->any_has(DW_AT_call_value)) {}

  UnitFaults run() {
    for (const char *entry : functions)
      check_function({&unit, entry});
    return std::move(result);
  }

private:
  void count(Counter counter) { ++result.counts[counter.index]; }

  void report(Counter kind, EntryRef subject, EntryRef function, const llvm::Twine &message,
              llvm::StringRef expression = {}) {
    count(kind);
    if (result.faults.size() < UnitFaults::max_listed)
      result.faults.push_back({kind, subject, function, message.str(), expression});
  }

  /// An object's addresses are ones that we assigned, so there we give offsets from the function.
  std::string describe_address(uint64_t address) const {
    if (context.code_map.is_linked())
      return "0x" + llvm::utohexstr(address, true);
    return Declaration(Entry(own_function)).name().str() + (address < entry ? "-0x" : "+0x") +
           llvm::utohexstr(llvm::AbsoluteDifference(address, entry), true);
  }

  void check_function(EntryRef reference) {
    count("functions");
    own_function = reference;
    Entry function(reference);
    scopes.resize(1);
    read_ranges(function, scopes[0]);
    entry = scopes[0].front().begin;
    read_code_ranges(function, context.code_map, scopes[0]);
    variables.clear();
    call_sites.clear();
    code.reset();

    frame_base.reset();
    if (function.has_block(DW_AT_frame_base)) {
      CheckedExpression base = check(function[DW_AT_frame_base].block(), reference, reference);
      if (base.registers.size() == 1)
        frame_base = base.registers[0].number;
    }
    if (Cursor cursor = function.children(); function.has_children())
      read_scope(cursor, reference, 0, 0);
    std::ranges::sort(call_sites, {}, &CallSite::return_address);
    for (const Variable &variable : variables)
      check_variable(variable);
  }

  CheckedExpression check(llvm::StringRef bytes, EntryRef subject, EntryRef function) {
    budget.spend(1 + bytes.size() / 16);
    CheckedExpression expression = check_expression(bytes, unit);
    if (expression.fault)
      report("malformed", subject, function, llvm::Twine("its expression ") + expression.fault,
             bytes);
    for (uint64_t address : expression.addresses)
      if (context.symbols.is_dead_code(address))
        report("dead-address", subject, function,
               "it holds the address " + describe_address(address) +
                   ", in .bolt.org.text, from where BOLT has moved the code");
    return expression;
  }

  void read_scope(Cursor &cursor, EntryRef function, size_t scope, unsigned depth) {
    unit.for_each_child(cursor, depth, [&](EntryRef at, const Abbreviation &abbreviation) {
      Tag tag = abbreviation.tag;
      if (is_variable(tag) && abbreviation.has(DW_AT_location) && !abbreviation.has_children) {
        variables.push_back(
            {at, function, Entry(unit, cursor, abbreviation)[DW_AT_location], scope});
      } else if (is_call_site(tag)) {
        check_call_site(Entry(unit, cursor, abbreviation), cursor, at, function);
      } else if (is_block(tag) || tag == DW_TAG_inlined_subroutine ||
                 tag == DW_TAG_GNU_formal_parameter_pack) {
        EntryRef owner = tag == DW_TAG_inlined_subroutine ? at : function;
        size_t inner = add_scope(Entry(unit, cursor, abbreviation), at, owner).value_or(scope);
        if (abbreviation.has_children)
          read_scope(cursor, owner, inner, depth + 1);
      } else {
        unit.skip_tree(cursor, abbreviation);
      }
    });
  }

  std::optional<size_t> add_scope(const Entry &block, EntryRef at, EntryRef function) {
    if (!block.has(DW_AT_low_pc) && !block.has(DW_AT_ranges))
      return std::nullopt;
    RangeSet &ranges = scopes.emplace_back();
    read_ranges(block, ranges);
    budget.spend(ranges.size());
    for (Range range : ranges)
      if (!check_range(range, "a scope's range", at, function))
        break;
    normalize(ranges);
    return scopes.size() - 1;
  }

  bool check_range(Range range, const char *what, EntryRef subject, EntryRef function) {
    if (range.begin == range.end || (range.begin < range.end && contains(scopes[0], range)))
      return true;
    report("range", subject, function,
           llvm::Twine(what) + " [" + describe_address(range.begin) + ", " +
               describe_address(range.end) + ")" +
               (range.begin > range.end ? " ends before it begins" : " leaves its function"));
    return false;
  }

  /// Tells whether the callee may overwrite every register that the usual convention lets it.
  bool follows_convention(EntryRef callee, bool is_indirect) {
    if (!callee)
      return is_indirect || !is_gcc;
    if (has_on_chain(callee, DW_AT_calling_convention) || is_outlined(callee))
      return false;
    // gcc keeps values in the registers that it has seen a callee leave alone (-fipa-ra).
    if (!is_gcc)
      return true;
    if (unit.producer.starts_with("GNU GIMPLE") || !Entry(callee).has(DW_AT_declaration))
      return false;
    if (defined_names.empty())
      for (const char *function : functions)
        defined_names.insert(Declaration(Entry({&unit, function})).name());
    return !defined_names.contains(Declaration(Entry(callee)).name());
  }

  /// gcc does not say that a callee has `ms_abi`, under which it keeps more registers.
  bool may_be_kept_by_ms_abi(RegisterUse use, const CallSite &site) const {
    return is_gcc && !site.is_system_v &&
           (context.code.abi.survival_of(use.number) &
            context.code.abi.needed_to_survive(DW_CC_LLVM_Win64, false));
  }

  void check_call_site(const Entry &call, Cursor &cursor, EntryRef at, EntryRef function) {
    EntryRef callee = callee_of(call);
    std::optional<uint64_t> return_address = return_address_of(call);
    if (return_address)
      call_sites.push_back({*return_address, callee});
    while (const Abbreviation *abbreviation = call.has_children() ? unit.next(cursor) : nullptr) {
      Entry argument(unit, cursor, *abbreviation);
      if (argument.has_children())
        unit.skip_children(cursor);
      if (!argument.has_block(DW_AT_call_value))
        continue;
      if (return_address && argument.has_block(DW_AT_location))
        call_sites.back().is_system_v |=
            llvm::is_contained({"\x54", "\x55"}, argument[DW_AT_location].block());
      count("call-site-values");
      for (RegisterUse use : check(argument[DW_AT_call_value].block(), at, function).registers) {
        if (!return_address || !is_clobbered(use) || !follows_convention(callee, false) ||
            may_be_kept_by_ms_abi(use, call_sites.back()))
          continue;
        report("call-site-value", at, function,
               "an argument" + name_of_argument(argument) + " of the call" +
                   (callee ? " of " + Declaration(Entry(callee)).name().str() : "") + " before " +
                   describe_address(*return_address) + " is read from " +
                   context.code.abi.register_name(use.number) + ", which the callee may overwrite");
        break;
      }
    }
  }

  std::string name_of_argument(const Entry &argument) const {
    if (argument.has_block(DW_AT_location))
      for (RegisterUse use : check_expression(argument[DW_AT_location].block(), unit).registers)
        if (!use.offset)
          return " in " + context.code.abi.register_name(use.number);
    return "";
  }

  bool is_clobbered(RegisterUse use) const {
    return context.code.is_supported() && use.number != RegisterUse::frame_base &&
           !context.code.abi.preserved.contains(use.number);
  }

  /// Decodes the function, which is slow, once a location depends on it. Returns null on failure.
  const FunctionCode *function_code() {
    if (!code) {
      code.emplace();
      if (context.code.is_readable())
        code = reader.read(scopes[0], entry, frame_base.value_or(context.code.abi.stack_pointer));
      if (!*code)
        count("undecoded-functions");
    }
    return *code ? &**code : nullptr;
  }

  void check_variable(const Variable &variable) {
    read_locations(unit, variable.location, listed);
    for (const ListedLocation &location : listed) {
      count("locations");
      if (location.range != everywhere &&
          !check_range(location.range, "its range", variable.entry, variable.function))
        continue;
      CheckedExpression expression = check(location.expression, variable.entry, variable.function);
      if (location.range.begin == location.range.end || expression.registers.empty())
        continue;
      if (!context.code.is_supported()) {
        function_code(); // Counts the function as undecoded.
        continue;
      }
      for (RegisterUse use : expression.registers)
        if (is_clobbered(use) ? check_calls(variable, location.range, use)
                              : check_base(variable, location.range, use))
          break;
    }
  }

  /// Tells whether the location holds both at `instruction` and at the one after it.
  bool spans(const Variable &variable, Range range, Range instruction) {
    budget.spend(1);
    return range.begin <= instruction.begin && instruction.end < range.end &&
           contains(scopes[variable.scope], {instruction.begin, instruction.end + 1});
  }

  /// Returns the items that end in `range`.
  template <typename Item, typename EndOf>
  static llvm::ArrayRef<Item> ending_in(const std::vector<Item> &items, Range range, EndOf end_of) {
    auto from = [&](uint64_t address) {
      return std::ranges::lower_bound(items, address, {}, end_of);
    };
    return {std::to_address(from(range.begin + 1)), std::to_address(from(range.end))};
  }

  template <typename Item>
  llvm::ArrayRef<Item> instructions_in(const std::vector<Item> &items, const Variable &variable,
                                       Range range) const {
    const RangeSet &scope = scopes[variable.scope];
    if (scope.empty() || scope.back().end <= range.begin || range.end <= scope.front().begin)
      return {};
    return ending_in(
        items, {std::max(range.begin, scope.front().begin), std::min(range.end, scope.back().end)},
        [](const Item &item) { return item.instruction.end; });
  }

  /// Reports a stack location whose base register changes within its range. Returns whether it did.
  bool check_base(const Variable &variable, Range range, RegisterUse use) {
    std::optional<uint64_t> base = use.number == RegisterUse::frame_base ? frame_base : use.number;
    if (!use.offset || !base || (base != frame_base && base != context.code.abi.stack_pointer))
      return false;
    const FunctionCode *decoded = function_code();
    if (!decoded)
      return false;
    bool is_strict_only = false;
    for (const RegisterChange &change : instructions_in(decoded->changes, variable, range)) {
      if (change.number != *base || !spans(variable, range, change.instruction))
        continue;
      is_strict_only = change.part == RegisterChange::Part::prologue ||
                       (range == everywhere && change.part != RegisterChange::Part::body);
      if (is_strict_only && !context.strict)
        continue;
      std::string name = context.code.abi.register_name(*base);
      report("stack-pointer", variable.entry, variable.function,
             "its place " + (use.number == *base ? name : "frame base (" + name + ")") +
                 (*use.offset < 0 ? "" : "+") + llvm::Twine(*use.offset) + " is claimed on both " +
                 "sides of " + describe_address(change.instruction.begin) + ", which changes " +
                 name);
      return true;
    }
    if (is_strict_only)
      count("strict-only");
    return false;
  }

  bool check_calls(const Variable &variable, Range range, RegisterUse use) {
    // gcc names the register of `register long x asm("rdi")` even before x is assigned.
    if (is_gcc && range == everywhere)
      return false;
    bool has_entries = describes_calls || !call_sites.empty();
    if (has_entries && ending_in(call_sites, range, &CallSite::return_address).empty())
      return false;
    const FunctionCode *decoded = function_code();
    if (!decoded)
      return false;
    for (const CallInstruction &call : instructions_in(decoded->calls, variable, range)) {
      if (!spans(variable, range, call.instruction) || call.may_not_return)
        continue;
      // The compiler adds calls without an entry, for thread-local data, profiling and outlining.
      uint64_t address = call.instruction.end;
      llvm::ArrayRef<CallSite> site =
          ending_in(call_sites, {address - 1, address + 1}, &CallSite::return_address);
      EntryRef callee = site.empty() ? EntryRef() : site[0].callee;
      if ((site.empty() ? has_entries || !call.target : may_be_kept_by_ms_abi(use, site[0])) ||
          (call.target && context.symbols.keeps_registers(*call.target)) ||
          !follows_convention(callee, !call.target) || may_hold_result(use.number, callee))
        continue;
      report("clobbered-register", variable.entry, variable.function,
             context.code.abi.register_name(use.number) + " is still claimed at " +
                 describe_address(address) + ", after a call that may overwrite it");
      return true;
    }
    return false;
  }

  /// Tells whether the call may set the register, as in `x = f(x)`, where one range is right.
  bool may_hold_result(uint64_t number, EntryRef callee) const {
    if (!context.code.abi.results.contains(number))
      return false;
    // gcc leaves out the types of built-in functions, and a constructor may return `this`.
    return !callee || is_gcc || has_on_chain(callee, DW_AT_type) ||
           has_on_chain(callee, DW_AT_linkage_name) || !has_on_chain(callee, DW_AT_prototyped);
  }

  const Unit &unit;
  llvm::ArrayRef<const char *> functions;
  const LintContext &context;
  CodeReader &reader;
  WorkBudget budget;
  bool is_gcc;
  bool describes_calls;
  llvm::StringSet<> defined_names;
  UnitFaults result;

  // The following describe the current function, whose own scope is the first of `scopes`.
  EntryRef own_function;
  uint64_t entry = 0;
  std::vector<RangeSet> scopes;
  std::optional<uint64_t> frame_base;
  std::vector<Variable> variables;
  std::vector<CallSite> call_sites;
  std::optional<std::optional<FunctionCode>> code;
  llvm::SmallVector<ListedLocation, 16> listed;
};

} // namespace

UnitFaults lint_unit(const Unit &unit, llvm::ArrayRef<const char *> functions,
                     const LintContext &context, CodeReader &reader) {
  return UnitLinter(unit, functions, context, reader).run();
}

} // namespace dwarfcov::lint
