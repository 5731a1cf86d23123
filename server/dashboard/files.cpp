#include "server/dashboard/files.h"

// The assembler reads the files, because ccache would not notice a change behind #embed.
asm(R"(
  .pushsection .rodata
dashboard_page:   .incbin "index.html"
  .byte 0
dashboard_script: .incbin "dashboard.js"
  .byte 0
dashboard_style:  .incbin "dashboard.css"
  .byte 0
dashboard_icon:   .incbin "icon.svg"
  .byte 0
  .popsection
)");

extern "C" [[gnu::visibility("hidden")]] const char dashboard_page[], dashboard_script[],
    dashboard_style[], dashboard_icon[];

namespace dwarfcov::dashboard {

std::string_view page() { return dashboard_page; }
std::string_view script() { return dashboard_script; }
std::string_view style() { return dashboard_style; }
std::string_view icon() { return dashboard_icon; }

} // namespace dwarfcov::dashboard
