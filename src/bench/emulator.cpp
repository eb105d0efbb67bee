#include "bench/emulator.h"

#include "bench/figures.h"
#include "codegen/module.h"
#include "codegen/target.h"
#include "support/embedded.h"
#include "support/process.h"
#include "support/text.h"

namespace firn {
std::span<const EmbeddedFile> bench_rig_files();
}

namespace firn::bench {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kHostCompiler = "cc";

using codegen::Board;

const Board& board_with(std::string_view cpu) {
  const codegen::Target* target = codegen::find_target(cpu);
  if (target != nullptr && !target->board.toolchain.empty()) return target->board;
  throw error("bad-option", "no emulated board has the CPU \"{}\"", cpu).help("name a processor with --target");
}

std::string cross_gcc(const Board& board) { return fmt::format("{}-gcc", board.toolchain); }

/// The MEMORY command that rig/sections.ld needs.
std::string memory_script(const Board& board) {
  return fmt::format(
      "MEMORY {{\n"
      "  BOOT : ORIGIN = {:#x}, LENGTH = 1024\n"
      "  FLASH : ORIGIN = {:#x}, LENGTH = {}\n"
      "  RAM : ORIGIN = {:#x}, LENGTH = {}\n"
      "}}\n",
      board.vectors, board.flash, board.flash_bytes, board.ram, board.ram_bytes);
}

Words concatenated(std::initializer_list<Words> parts) {
  Words all;
  for (const Words& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Diagnostic with_output(Diagnostic problem, const std::string& output) {
  constexpr size_t kMostLines = 12;
  for (const std::string& line : split(output, '\n')) {
    if (!line.empty() && problem.notes.size() < kMostLines) problem.notes.push_back(line);
  }
  return problem;
}

/// The list for a macro of rig_main.c: `X(kws_input0, KWS_INPUT0_BYTES) ...`.
std::string port_list(const std::string& name, std::string_view kind, size_t first, size_t end) {
  std::string text;
  for (size_t i = first; i < end; ++i) {
    const std::string accessor = fmt::format("{}_{}{}", name, kind, i);
    text += fmt::format(" X({}, {}_BYTES)", accessor, to_upper(accessor));
  }
  return text;
}

std::string job_header(const Job& job, const Graph& graph, size_t samples) {
  std::string text = fmt::format(
      "#include \"model/{0}.h\"\n#define JOB_ARENA_SIZE {1}_ARENA_BYTES\n#define JOB_SAMPLES {2}\n"
      "#define JOB_INIT {0}_init\n#define JOB_INVOKE {0}_invoke\n#define JOB_INPUTS(X){3}\n#define JOB_OUTPUTS(X){4}\n",
      job.name, to_upper(job.name), samples,
      port_list(job.name, "input", job.input_rows ? 1 : 0, graph.inputs().size()),
      port_list(job.name, "output", 0, graph.outputs().size()));
  if (job.input_rows) {
    const Type& type = graph.inputs()[0].value.type();
    text += fmt::format(
        "#define JOB_INVOKE_ROWS {}_invoke_rows\n#define JOB_ELEMENT {}\n#define JOB_ROWS {}\n#define JOB_ROW_SIZE "
        "{}\n",
        job.name, codegen::c_type(type.dtype), type.shape[1], type.count() / type.shape[1]);
  }
  if (job.timing_hooks) text += fmt::format("#define JOB_ON_LAYER {}_on_layer\n", job.name);
  if (job.self_test) text += fmt::format("#define JOB_SELF_TEST {}_self_test\n", job.name);
  return text;
}

std::string packed(const std::vector<Sample>& samples) {
  std::string bytes;
  for (const Sample& sample : samples) {
    for (const Tensor& tensor : sample) bytes += tensor.bytes();
  }
  return bytes;
}

std::vector<Sample> unpacked(std::string_view bytes, const std::vector<Port>& ports, size_t count) {
  std::vector<Sample> samples(count);
  for (Sample& sample : samples) {
    for (const Port& port : ports) {
      const Type& type = port.value.type();
      sample.push_back(Tensor::from_bytes(type, bytes.substr(0, type.bytes())));
      bytes.remove_prefix(type.bytes());
    }
  }
  return samples;
}

/// One job's folder, and the tools that run in it.
class Workbench {
 public:
  explicit Workbench(const Job& job) : job_(job), board_(board_with(job.cpu)) {}

  Measurement measure(const Graph& graph, const std::vector<Sample>& samples) {
    for (const EmbeddedFile& file : bench_rig_files()) folder_.write(file.path, file.text);
    folder_.write("memory.ld", memory_script(board_));
    folder_.write("rig_job.h", job_header(job_, graph, samples.size()));
    folder_.write("in.bin", packed(samples));
    build_firmware();
    // QEMU may lack plugins, or have another version of their interface; the other figures do not need them.
    const bool traced = job_.estimate_cycles && can_estimate_cycles(job_.cpu) && emulate(cycle_plugin()).ok();
    if (!traced) check_finished(emulate({}));
    Measurement result = read_figures(read("figures.txt"), traced ? read("cycles.txt") : "");
    result.outputs = unpacked(read("out.bin"), graph.outputs(), samples.size());
    return result;
  }

 private:
  [[nodiscard]] std::string read(const char* name) const { return read_file(folder_.path() / name); }

  std::string tool(const Words& command) {
    const ProcessResult result = run_process(command, folder_.path());
    if (result.ok()) return result.output;
    const auto says = [&](std::string_view text) { return result.output.find(text) != std::string::npos; };
    Diagnostic problem = with_output(error("build-failed", "{} failed", command.front()), result.output);
    if (says("' overflowed")) throw problem.help("the model is too large for the emulated board; try --calibrate");
    if (says("string.h") || says(".specs")) {
      throw problem.help(fmt::format("sudo apt-get install {}", board_.tools.library_package));
    }
    throw std::move(problem);
  }

  [[nodiscard]] std::string library() const { return std::string(board_.tools.library); }

  /// Clang does not know where the cross-compiler keeps the C library's headers.
  Words clang_flags() {
    Words flags = {fmt::format("--target={}", board_.tools.clang_target), "-fshort-enums"};
    folder_.write("library.c", "#include <string.h>\n");
    // -H lists the headers, those that the file itself includes after one dot.
    for (const std::string& line :
         split(tool({cross_gcc(board_), library(), "-H", "-fsyntax-only", "library.c"}), '\n')) {
      if (line.starts_with(". ")) flags.insert(flags.end(), {"-isystem", Path(line.substr(2)).parent_path().string()});
    }
    return flags;
  }

  void build_firmware() {
    const Words cpu(board_.flags.begin(), board_.flags.end());
    folder_.write("model/" + job_.name + ".h", job_.header);
    const Path source = folder_.write("model/" + job_.name + ".c", job_.source);
    const bool is_clang = job_.compiler.find("clang") != std::string::npos;
    tool(concatenated(
        {{job_.compiler.empty() ? cross_gcc(board_) : job_.compiler, "-ffunction-sections", "-fdata-sections"},
         is_clang ? clang_flags() : Words{library()},
         cpu,
         job_.flags,
         {"-c", source.string(), "-o", "model.o"}}));
    const std::string processor(board_.tools.rig);
    tool(concatenated({{cross_gcc(board_), "-O1", "-ffreestanding", "-c", processor, "rig_board.c", "rig_main.c"},
                       cpu,
                       {fmt::format("-DRIG_COUNTERS={:#x}", board_.counters)},
                       {fmt::format("-DRIG_TICK_NS={}", board_.tick_ns)}}));
    tool(concatenated({{cross_gcc(board_), library(), "-nostartfiles", "-Wl,--gc-sections", "-T", "sections.ld"},
                       cpu,
                       {Path(processor).replace_extension(".o").string()},
                       {"rig_board.o", "rig_main.o", "model.o", "-lm", "-o", "firmware.elf"}}));
  }

  /// Builds the plugin, and returns QEMU's arguments for it.
  Words cycle_plugin() {
    tool({kHostCompiler, "-O1", "-shared", "-fPIC", "m4_cycles.c", "-o", "cycles.so"});
    std::string argument = "./cycles.so";
    for (const std::string& line : split(tool({fmt::format("{}-nm", board_.toolchain), "firmware.elf"}), '\n')) {
      if (line.ends_with(" rig_trace_begin")) argument += ",begin=" + split(line, ' ').front();
      if (line.ends_with(" rig_trace_end")) argument += ",end=" + split(line, ' ').front();
    }
    return {"-plugin", argument};
  }

  ProcessResult emulate(const Words& more) {
    return run_process(
        concatenated({Words(board_.tools.emulator.begin(), board_.tools.emulator.end()),
                      {"-M", std::string(board_.machine), "-nodefaults", "-display", "none", "-nic", "none"},
                      {"-semihosting-config", "enable=on,target=native", "-kernel", "firmware.elf"},
                      more}),
        folder_.path(), job_.timeout);
  }

  void check_finished(const ProcessResult& result) const {
    if (result.timed_out) {
      throw error("emulation-failed", "the emulated {} was still running after {} s", job_.cpu, job_.timeout.count())
          .help("give fewer samples");
    }
    if (!result.ok()) throw with_output(error("emulation-failed", "the emulated {} stopped", job_.cpu), result.output);
  }

  const Job& job_;
  const Board& board_;
  TemporaryFolder folder_;
};

}  // namespace

bool can_estimate_cycles(const std::string& cpu) {
  return board_with(cpu).counts_cycles && is_installed(kHostCompiler);
}

void require_tools(const std::string& cpu) {
  const Board& board = board_with(cpu);
  const codegen::Tools& tools = board.tools;
  Words programs;
  Words packages;
  for (const auto& [program, package] :
       {std::pair(cross_gcc(board), fmt::format("{} {}", tools.compiler_package, tools.library_package)),
        std::pair(std::string(tools.emulator.front()), std::string(tools.emulator_package))}) {
    if (is_installed(program)) continue;
    programs.emplace_back(program);
    packages.emplace_back(package);
  }
  if (programs.empty()) return;
  throw error("missing-tool", "cannot find {} on the PATH", join(programs, " or "))
      .help(fmt::format("install them and add them to the PATH; on Debian or Ubuntu: sudo apt-get install {}",
                        join(packages, " ")));
}

Measurement run_on_emulator(const Job& job, const Graph& graph, const std::vector<Sample>& samples) {
  require_tools(job.cpu);
  return Workbench(job).measure(graph, samples);
}

}  // namespace firn::bench
