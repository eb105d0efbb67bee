#include "codegen/costs.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "support/process.h"
#include "support/text.h"

namespace firn::testing {
namespace {

std::set<std::string> plain_kernel_names(const Graph& graph) {
  std::set<std::string> names;
  codegen::emit(graph, {.goal = codegen::Goal::speed, .choose = [&](const std::vector<codegen::Kernel>& offers) {
                          for (const codegen::Kernel& offer : offers) names.insert(offer.name);
                          return size_t{0};
                        }});
  return names;
}

}  // namespace

void for_each_offer(const Graph& graph, const codegen::Target& target,
                    const std::function<void(const codegen::Options&)>& round) {
  const std::set<std::string> plain = target.families.empty() ? std::set<std::string>{} : plain_kernel_names(graph);
  for (size_t turn = 0, turns = 1; turn < turns; ++turn) {
    const auto choose = [&](const std::vector<codegen::Kernel>& offers) {
      std::vector<size_t> own;
      for (size_t i = 0; i < offers.size(); ++i) {
        if (!plain.contains(offers[i].name)) own.push_back(i);
      }
      turns = std::max(turns, own.size());
      return own.empty() ? 0 : own[turn % own.size()];
    };
    round({.target = target, .goal = codegen::Goal::speed, .with_plain_c = false, .choose = choose});
  }
}

void expect_true_code_sizes(const std::string& source, const codegen::Target& target) {
  std::map<std::string, double> stated;
  std::string assembly = target.board.toolchain.starts_with("arm") ? ".syntax unified\n.thumb\n" : "";
  std::string function;
  const std::vector<std::string> lines = split(source, '\n');
  for (size_t i = 1; i < lines.size(); ++i) {
    const std::string& line = lines[i];
    if (line.starts_with("FIRN_NAKED void firn_")) {
      function = split(split(line, ' ').at(2), '(').front();
      stated[function] = std::stod(split(lines[i - 1], ' ').at(1));
      assembly += function + ":\n";
    } else if (!function.empty() && line.starts_with("      \"")) {
      assembly += line.substr(line.find('"') + 1, line.rfind('\\') - line.find('"') - 1) + "\n";
    } else if (!function.empty() && line == "}") {
      assembly += fmt::format(".size {0}, . - {0}\n", std::exchange(function, ""));
    }
  }
  if (stated.empty()) return;
  const TemporaryFolder folder;
  folder.write("kernels.s", assembly);
  const std::string toolchain(target.board.toolchain);
  std::vector<std::string> command = {toolchain + "-gcc", "-c", "kernels.s"};
  command.insert(command.end(), target.board.flags.begin(), target.board.flags.end());
  const ProcessResult built = run_process(command, folder.path());
  ASSERT_TRUE(built.ok()) << built.output;
  for (const std::string& line :
       split(run_process({toolchain + "-nm", "-S", "kernels.o"}, folder.path()).output, '\n')) {
    const std::vector<std::string> fields = split(line, ' ');
    if (fields.size() != 4) continue;
    const double bytes = std::stoi(fields[1], nullptr, 16);
    EXPECT_NEAR(stated.at(fields[3]), bytes, 0.05 * bytes) << fields[3];
    stated.erase(fields[3]);
  }
  EXPECT_TRUE(stated.empty());
}

}  // namespace firn::testing
