// Describes the frames at an address or of a crash, and where each variable is.
#include "dwarfcov/v1/frames.pb.h"
#include "report/describe.h"
#include "report/wording.h"

#include <fmt/format.h>

namespace dwarfcov {
namespace {

using Variable = v1::FrameVariable;

std::string whereabouts(const Variable &variable) {
  switch (variable.state()) {
  case Variable::STATE_AVAILABLE:
    return variable.location();
  case Variable::STATE_PARTIAL:
    return variable.location() == "partial" ? "PARTIAL: only some of it has a place"
                                            : "MISSING: its location is " + variable.location();
  case Variable::STATE_MISLEADING:
    return "MISLEADING: " + variable.location() + ", which the call may overwrite";
  case Variable::STATE_DEPENDS_ON_CALLER:
    return variable.location() + ", if the caller describes that";
  default:
    break;
  }
  std::string text = "MISSING";
  if (!variable.location().empty())
    text += ", as the caller does not describe the " + variable.location();
  if (!variable.last_location().empty())
    return text + fmt::format("; last place: {}, until {}", variable.last_location(),
                              place_text(variable.last_file(), variable.last_line()));
  return text + (variable.has_any_location() ? "; it has no place at a lower address"
                                             : "; it never has a place");
}

std::string title_of(const v1::StackFrame &frame) {
  std::string title = fmt::format("#{} {}", frame.number(),
                                  frame.function().empty() ? "?" : clipped(frame.function()));
  if (frame.line() != 0)
    title += " at " + place_text(frame.file(), frame.line());
  if (frame.is_inlined())
    return title + fmt::format(", inlined into #{}", frame.number() + 1);
  return title +
         fmt::format(", {}{:#x}{}{}", frame.is_in_call() ? "in the call that returns to " : "",
                     frame.address(), frame.binary().empty() ? "" : " in ",
                     llvm::StringRef(frame.binary()).substr(frame.binary().rfind('/') + 1).str());
}

} // namespace

Document describe(const v1::Backtrace &backtrace) {
  Document document;
  for (const v1::StackFrame &frame : backtrace.frames()) {
    document.heading(title_of(frame));
    if (!frame.problem().empty())
      document.paragraph("Its variables are unknown: " + frame.problem() + ".");
    Table table{.columns = {{"variable"}, {"declared on", Table::Align::right}, {"where"}}};
    std::vector<std::string> commands;
    for (const Variable &variable : frame.variables()) {
      table.rows.push_back(
          {variable.name(), std::to_string(variable.line()), whereabouts(variable)});
      if (std::string command = shell_text({variable.command().begin(), variable.command().end()});
          !command.empty() && !llvm::is_contained(commands, command))
        commands.push_back(std::move(command));
    }
    document.table(std::move(table));
    if (!commands.empty())
      document.listing(std::move(commands));
  }
  for (const std::string &note : backtrace.notes())
    document.paragraph(note);
  return document;
}

} // namespace dwarfcov
