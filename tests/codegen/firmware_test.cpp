// The generated C under the compiler settings that firmware projects use, in firmware/main.c.
#include <gmock/gmock.h>

#include "codegen/against_evaluator.h"
#include "support/process.h"
#include "support/text.h"

namespace firn::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

struct Setting {
  std::string_view target;
  std::string_view compiler;
  std::string_view flags;
  std::string_view falls_back;  // what the compiler then says, in part
};

constexpr std::string_view kGcc = "arm-none-eabi-gcc";
constexpr std::string_view kRiscvGcc = "riscv64-unknown-elf-gcc";
constexpr std::string_view kClang = "clang-19";

constexpr Setting kSettings[] = {
    {"cortex-m0plus", kGcc, "-std=c99 -O0 -fno-omit-frame-pointer"},
    {"cortex-m0plus", kGcc, "-xc++ -std=c++11 -Os -flto"},
    {"cortex-m0plus", kGcc, "-std=c11 -O2 -mpure-code -ffixed-r9"},
    {"cortex-m0plus", kClang, "-xc++ -std=c++20 -O3 -fno-omit-frame-pointer"},
    {"cortex-m3", kClang, "-std=c99 -O1 -ffixed-r9"},
    {"cortex-m3", kGcc, "-std=c11 -O3 -mno-unaligned-access"},
    {"cortex-m23", kGcc, "-xc++ -std=c++17 -O2 -mpure-code"},
    {"cortex-m4", kGcc, "-std=c99 -O0 -fno-omit-frame-pointer"},
    {"cortex-m4", kGcc, "-xc++ -std=c++17 -O3 -flto -mfloat-abi=softfp -mpure-code"},
    {"cortex-m4", kGcc, "-std=c11 -Os -mfloat-abi=soft", "__ARM_FP"},
    {"cortex-m4", kGcc, "-std=c11 -O2 -mno-unaligned-access", "__ARM_FEATURE_UNALIGNED"},
    {"cortex-m4", kGcc, "-std=c11 -O1 -ffixed-r9 -fno-omit-frame-pointer"},
    {"cortex-m4", kGcc, "-std=c11 -O2 -fPIC", "--reserve-r9"},
    {"cortex-m4", kGcc, R"(-std=c11 -O2 -DFIRN_WEIGHTS_SECTION=".far" -DFIRN_KERNELS_SECTION=".fast")"},
    {"cortex-m4", kClang, "-std=c99 -O0"},
    {"cortex-m4", kClang, "-xc++ -std=c++20 -Os -mpure-code"},
    {"cortex-m7", kClang, "-std=c11 -O2 -mfloat-abi=softfp -ffixed-r9"},
    {"cortex-m33", kGcc, "-std=c99 -Os -DFIRN_PLAIN_C"},
    {"cortex-m55", kGcc, "-std=c99 -O0 -fno-omit-frame-pointer"},
    {"cortex-m55", kGcc, "-xc++ -std=c++17 -O2 -flto -mfloat-abi=softfp"},
    {"cortex-m55", kGcc, "-std=c11 -Os -ffixed-r9 -mpure-code"},
    {"cortex-m55", kGcc, "-std=c11 -O2 -mno-unaligned-access"},
    {"cortex-m55", kClang, "-xc++ -std=c++20 -O3 -fno-omit-frame-pointer"},
    {"cortex-m55", kGcc, "-std=c11 -O2 -mfloat-abi=soft", "__ARM_FEATURE_MVE"},
    {"cortex-m85", kClang, "-std=c11 -O1 -ffixed-r9"},
    {"cortex-m4", kClang, "-std=c11 -O2 -frwpi"},
    {"cortex-m4", kClang, "-std=c11 -O2 -frwpi", "--reserve-r9"},
    {"rv32imac", kRiscvGcc, "-std=c99 -Os -fno-omit-frame-pointer"},
    {"rv32imafc", kRiscvGcc, "-std=c11 -O3"},
};

void write_model(const TemporaryFolder& folder, codegen::Options options, const Arithmetic& arithmetic) {
  RandomLayers random(seed_for(options.name), arithmetic);
  const Shape image = {1, 6, 7, 8};
  const ops::Window window = ops::Window{{3}, {3}}.padded_same(image);
  const Value first = random.conv(random.input({1, 13, 15, 3}), {{3, 2}, {3, 2}}, 8);
  const Value block = random.pointwise(random.depthwise(random.conv(first, window, 18), window), 8);
  random.keep(random.dense(random.pool(arithmetic.input == DType::i8 ? random.arithmetic(first, block) : block)));
  options.self_test = true;
  const codegen::Program program = codegen::emit(random.builder().finish(), options);
  folder.write(options.name + ".h", program.header);
  folder.write(options.name + ".c", program.source);
}

std::string linker_script(const codegen::Board& board) {
  return fmt::format(
      "SECTIONS {{ .vectors {:#x} : {{ KEEP(*(.vectors)) }} .text {:#x} : {{ *(.text*) *(.rodata* .srodata*) }}\n"
      ".far : {{ *(.far) }} .fast : {{ *(.fast) }} .data : {{ *(.got*) *(.data* .sdata*) }} .ARM.exidx : {{ "
      "*(.ARM.exidx*) }}\n"
      ".bss {:#x} (NOLOAD) : {{ *(.bss* .sbss*) }} stack_top = {:#x}; }}\n",
      board.vectors, board.flash, board.ram, board.ram + 0x40000);
}

class Firmware : public ::testing::TestWithParam<size_t> {
 protected:
  std::string succeed(const std::string& command) {
    const ProcessResult result = run_process(split(command, ' '), folder.path());
    EXPECT_TRUE(result.ok()) << command << "\nstatus " << result.status << "\n" << result.output.substr(0, 1500);
    return result.output;
  }

  const TemporaryFolder folder;
};

TEST_P(Firmware, TwoModelsAreRightUnderInterrupts) {
  const Setting& setting = kSettings[GetParam()];
  const codegen::Target& target = *codegen::find_target(setting.target);
  const codegen::Tools& tools = target.board.tools;
  const bool rwpi = setting.flags.find("-frwpi") != std::string_view::npos;
  const bool reserves_r9 =
      rwpi ? setting.falls_back.empty() : setting.flags.find("-ffixed-r9") != std::string_view::npos;
  // The library's float arithmetic is not built to leave r9 alone.
  const bool takes_floats = target.features.fpu || (!reserves_r9 && GetParam() % 2 == 0);
  write_model(folder, {.name = "one", .target = target, .reserve_r9 = reserves_r9}, {.typical = true});
  write_model(folder, {.name = "two", .target = target, .reserve_r9 = reserves_r9},
              takes_floats && (GetParam() % 2 == 0 || !setting.falls_back.empty())
                  ? Arithmetic{"float", DType::f32, DType::f32, 32}
                  : Arithmetic{"int16", DType::i16, DType::i16, 8, DType::i64});
  folder.write("main.c", read_file("tests/codegen/firmware/main.c"));
  folder.write("memory.ld", linker_script(target.board));

  std::vector<std::string> cpu_flags(target.board.flags.begin(), target.board.flags.end());
  if (setting.flags.find("-mfloat-abi") != std::string_view::npos) std::erase(cpu_flags, "-mfloat-abi=hard");
  const std::string cpu = join(cpu_flags, " ");
  std::string compile = fmt::format("{} {} {} -Wall -Wextra -Wconversion -Wshadow -Wcast-align -Werror{}",
                                    setting.compiler, cpu, setting.flags, reserves_r9 ? " -DRESERVES_R9" : "");
  if (setting.compiler == kClang) {
    const Path library = split(succeed(fmt::format("{} -print-file-name=libc.a", kGcc)), '\n').front();
    compile +=
        fmt::format(" --target=arm-none-eabi -fshort-enums -isystem {}/../include", library.parent_path().string());
  } else {
    compile += fmt::format(" {}", tools.library);
  }
  // The models have no data to write. That of main.c stays at fixed addresses, so that r9 can hold a mark.
  const std::string said = succeed(compile + " -fno-exceptions -c one.c two.c");
  succeed(compile + (rwpi ? " -fno-rwpi -ffixed-r9" : "") + " -fno-exceptions -c main.c");
  if (HasFailure()) return;
  if (setting.falls_back.empty()) {
    EXPECT_THAT(said, Not(HasSubstr("plain C")));
  } else {
    EXPECT_THAT(said, HasSubstr(setting.falls_back));
  }

  std::string link = fmt::format("{}-gcc {} {}", target.board.toolchain, cpu, tools.library);
  for (const std::string& flag : split(setting.flags, ' ')) {
    if (flag.starts_with("-mfloat") || flag == "-flto" || flag.starts_with("-O")) link += " " + flag;
  }
  if (rwpi) link += " -Wl,--no-warn-mismatch";  // the C library is not built that way
  succeed(link + " -nostartfiles -e 0 -T memory.ld main.o one.o two.o -lm -o firmware.elf");
  succeed(fmt::format(
      "timeout 60 {} -M {} -nodefaults -display none -nic none -icount shift=7 {} "
      "-kernel firmware.elf",
      tools.emulator.front(), target.board.machine, setting.compiler == kRiscvGcc ? "-bios none" : "-semihosting"));
  if (setting.flags.find("SECTION") != std::string_view::npos) {
    const std::string symbols = succeed("arm-none-eabi-objdump -t firmware.elf");
    EXPECT_THAT(symbols, ::testing::ContainsRegex("\\.fast\t[0-9a-f]+ firn_dsp_tile"));
    EXPECT_THAT(symbols, ::testing::ContainsRegex("\\.far\t[0-9a-f]+ firn_data"));
  }
}

INSTANTIATE_TEST_SUITE_P(Settings, Firmware, ::testing::Range(size_t{0}, std::size(kSettings)));

// Such a compiler has neither GNU assembly nor attributes. GCC plays it, with its own headers hidden from the change.
TEST(FirmwareWithoutGnuC, TakesThePlainCAndSaysSo) {
  const TemporaryFolder folder;
  write_model(folder, {.name = "one", .target = *codegen::find_target("cortex-m4")}, {});
  folder.write("other.c",
               "#include <stdint.h>\n#include <string.h>\n#include <math.h>\n#undef __GNUC__\n"
               "#pragma GCC poison __asm __attribute__\n#include \"one.c\"\n"
               "static uint64_t arena[ONE_ARENA_BYTES / 8 + 1];\nint main(void) { return one_self_test(arena); }\n");
  const ProcessResult built = run_process({"cc", "-std=c99", "other.c", "-o", "other"}, folder.path());
  ASSERT_TRUE(built.ok()) << built.output;
  EXPECT_THAT(built.output, HasSubstr("one.c uses plain C"));
  const ProcessResult ran = run_process({(folder.path() / "other").string()}, folder.path());
  EXPECT_EQ(ran.status, 0) << ran.output;
}

}  // namespace
}  // namespace firn::testing
