#include "report/report.h"
#include "support/embedded.h"

namespace firn {
std::span<const EmbeddedFile> report_page_files();
}

namespace firn::report {
namespace {

/// JSON has `<` only inside strings, where its escape means the same and cannot end a script element.
std::string safe_in_script(std::string_view json) {
  std::string safe;
  for (const char letter : json) {
    if (letter == '<') {
      safe += "\\u003c";
    } else {
      safe += letter;
    }
  }
  return safe;
}

}  // namespace

// The page's script builds everything from the JSON, and uses a model's names as text nodes only.
std::string to_html(const View& view) {
  const auto part = [](std::string_view name) { return embedded_text(report_page_files(), name); };
  return fmt::format(fmt::runtime(part("page.html")), fmt::arg("style", part("style.css")),
                     fmt::arg("data", safe_in_script(to_json(view))), fmt::arg("elements", part("elements.js")),
                     fmt::arg("graph", part("graph.js")), fmt::arg("page", part("page.js")));
}

}  // namespace firn::report
