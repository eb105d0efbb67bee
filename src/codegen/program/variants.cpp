#include "codegen/program/variants.h"

#include "support/text.h"

namespace firn::codegen {

std::string write_variant_choice(const Options& options, const std::set<std::string>& needs,
                                 bool plain_needs_more_ram) {
  const std::string& name = options.name;
  const std::string flags =
      join(std::vector<std::string>(options.target.board.flags.begin(), options.target.board.flags.end()), " ");
  const auto falls_back = [&](const std::string& condition, const std::string& reason) {
    return plain_needs_more_ram
               ? fmt::format("#elif {}\n#error \"{}.c: {}. Or define FIRN_PLAIN_C in every file, for slower code\"\n",
                             condition, name, reason)
               : fmt::format("#elif {}\n#pragma message(\"{}.c uses plain C, which is slower: {}\")\n", condition, name,
                             reason);
  };
  std::vector<std::string> processor;
  for (const Family* family : options.target.families) processor.emplace_back(family->needs);

  std::string text = "#if defined(FIRN_PLAIN_C)\n";
  text += fmt::format(
      "#elif !defined(__GNUC__)\n#pragma message(\"{}.c uses plain C, which is slower: the tuned "
      "kernels need GCC or Clang\")\n",
      name);
  text += fmt::format(
      "#elif !({})\n#error \"{}.c was generated for {}: build it with {}, or run firn compile with "
      "another --target\"\n",
      join(processor, " && "), name, options.target.name, flags);
  if (const std::string_view owns_r9 = options.target.board.tools.owns_r9; !options.reserve_r9 && !owns_r9.empty()) {
    text += falls_back(std::string(owns_r9),
                       "position-independent code may keep its data in r9; run firn compile with --reserve-r9");
  }
  for (const std::string& condition : needs) {
    text += falls_back(fmt::format("!({})", condition),
                       fmt::format("the tuned kernels need {}, as {} give", condition, flags));
  }
  return text + "#else\n#define FIRN_TUNED\n#endif\n\n";
}

std::string write_plain_arena(const Options& options, int64_t arena_bytes) {
  return fmt::format(R"(
/* Plain C needs more. Its other name for {0}_init keeps files that disagree from linking. */
#if defined(FIRN_PLAIN_C) || !defined(__GNUC__)
#undef {1}_ARENA_BYTES
#define {1}_ARENA_BYTES ({2})
#define {0}_init {0}_init_plain
#endif
)",
                     options.name, to_upper(options.name), arena_bytes);
}

}  // namespace firn::codegen
