#include "cli/program.h"

#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/manual.h"
#include "cli/options/options.h"
#include "support/text.h"

namespace firn::cli {
namespace {

class CommandTable {
 public:
  CommandTable(Request& request, Console& console) : request_(request), console_(console) {}

  std::vector<Command> all() {
    return {compile(), convert(), freeze(), check(), inspect(), run(), bench(), op_new(), completion(), manual()};
  }

 private:
  Command compile() {
    const auto set_name = [&name = request_.load.name](const std::string& text) {
      if (identifier(text) != text)
        throw UsageError(fmt::format("expected a C identifier, such as {}", identifier(text)));
      name = text;
    };
    return {"compile",
            "Write standalone C, a TFLM bundle and a report",
            {"firn compile model.onnx --calibrate samples.npy --target cortex-m4 -o out",
             "firn compile kws.tflite --target cortex-m55 --optimize ram --ram 32K -o out",
             "firn compile model.ckpt-30.meta --outputs probs --name kws -o out"},
            with_model(
                {{output("DIR", "The folder to write to"),
                  {"--name", "NAME", "Names the files and the C symbols (default: the model's stem)", set_name},
                  flag("--timing-hooks", "Call NAME_on_layer() before each layer", request_.compile.code.timing_hooks),
                  flag("--self-test", "Add NAME_self_test(), to run on the board", request_.compile.code.self_test),
                  packages(),
                  json("Print report.json instead of the summary")},
                 code_options(request_.compile),
                 quantize_options(request_),
                 data_options(request_)}),
            bound(commands::compile)};
  }

  Command convert() {
    return {"convert",
            "Write the model as one .tflite or .onnx file",
            {"firn convert model.keras --calibrate samples.npy -o model.tflite",
             "firn convert model.onnx --calibrate samples.npy --target cortex-m4 --flash 256K -o model.tflite",
             "firn convert saved_model -o model.onnx --external-data"},
            with_model({{output("FILE", "The file to write; its ending, .tflite or .onnx, chooses the format"),
                         flag("--external-data", "Put ONNX weights in a file beside it", request_.external_data)},
                        code_options(request_.compile),
                        quantize_options(request_),
                        data_options(request_)}),
            bound(commands::convert)};
  }

  Command freeze() {
    return {"freeze",
            "Write the frozen inference graph in the source's own format",
            {"firn freeze model.ckpt-30.meta --outputs probs -o frozen.pb",
             "firn freeze model.onnx --shape image=1x3x96x96 -o frozen.onnx"},
            with_model({{output("FILE", "The file to write: .pb from TensorFlow, .onnx from ONNX")}}),
            bound(commands::freeze)};
  }

  Command check() {
    return {
        "check",
        "Validate a model, and the operator registrations in firmware sources",
        {"firn check model.onnx", "firn check model.tflite --sources firmware/src --prefix MyNet_"},
        with_model({{collected("--sources", "DIR", "Firmware sources that register TFLM operators", request_.sources),
                     stored("--prefix", "P", "What custom operators' names must start with", request_.prefix)}}),
        bound(commands::check)};
  }

  Command inspect() {
    return {"inspect",
            "Show inputs, outputs, operators, shapes, MACs and memory",
            {"firn inspect model.onnx", "firn inspect kws.tflite --target cortex-m4 --html kws.html"},
            with_model({{json("Print JSON, with the fields of report.json"),
                         stored("--html", "FILE", "Write a page with the graph and the arena's map", request_.html)},
                        code_options(request_.compile),
                        quantize_options(request_),
                        data_options(request_)}),
            bound(commands::inspect)};
  }

  Command run() {
    return {"run",
            "Run the model on this machine",
            {"firn run model.onnx --input images.npy -o results",
             "firn run vad.onnx --input audio=a.npy --input state=s.npy --set sr=16000 -o results"},
            with_model({{output("DIR", "The folder for output_0.npy and so on"),
                         input("A .npy file for each input, in order or as NAME=FILE")},
                        code_options(request_.compile),
                        quantize_options(request_),
                        data_options(request_)}),
            bound(commands::run)};
  }

  Command bench() {
    std::vector<std::string> cpus = target_names();
    std::erase(cpus, "portable");
    return {"bench",
            "Cross-compile, run in QEMU, check the outputs and measure",
            {"firn bench kws.tflite --target cortex-m4",
             "firn bench model.onnx --calibrate samples.npy --input images.npy --target cortex-m55 --json",
             "firn bench kws.tflite --target portable --cpu cortex-m0plus --cflag=-Os"},
            with_model({{input("Samples, as for run (default: calibration data, else seeded noise)"),
                         choice("--cpu", "CPU", "What to emulate (default: the target, or cortex-m4)", cpus,
                                [&cpu = request_.benchmark.cpu](const std::string& text) { cpu = text; }),
                         collected("--cflag", "FLAG", "A compiler flag to follow -O2; may be repeated",
                                   request_.benchmark.cflags),
                         stored("-o,--output", "DIR", "Write the emulated outputs there, as run does", request_.output),
                         json("Print JSON")},
                        code_options(request_.compile),
                        quantize_options(request_),
                        data_options(request_)}),
            bound(commands::benchmark)};
  }

  Command op_new() {
    return {"op new",
            "Start a custom operator",
            {"firn op new MyNet_Swish -o ops/swish"},
            {stored("NAME", "NAME", "The operator's name in the model", request_.op_name, Occurs::required),
             output("DIR", "The folder for its definition and kernel")},
            bound(commands::new_operator)};
  }

  Command completion() {
    return {"completion",
            "Print the completion script for Bash",
            {"source <(firn completion)"},
            {},
            described(bash_completion)};
  }

  Command manual() { return {"man", "Print the manual page", {"firn man | man -l -"}, {}, described(manual_page)}; }

  Option output(std::string value, std::string help) {
    return stored("-o,--output", std::move(value), std::move(help), request_.output, Occurs::required);
  }
  Option input(std::string help) { return collected("--input", "DATA", std::move(help), request_.inputs); }
  Option packages() {
    std::vector<std::string> names;
    for (const package::Sdk& sdk : package::sdks()) names.emplace_back(sdk.name);
    const auto add = [&request = request_](const std::string& text) {
      const package::Sdk* sdk = package::find_sdk(text);
      if (std::ranges::count(request.packages, sdk) == 0) request.packages.push_back(sdk);
      request.compile.code.self_test = true;  // which the example runs
    };
    Option option = choice("--package", "SDK", "Also write a package with an example; may be repeated", names, add);
    option.occurs = Occurs::repeated;
    return option;
  }
  Option json(std::string help) { return flag("--json", std::move(help), request_.json); }

  Options with_model(std::vector<Options> groups) {
    groups.push_back(model_options(request_));
    groups.push_back(console_options(console_));
    Options all;
    for (const Options& group : groups) all.insert(all.end(), group.begin(), group.end());
    return all;
  }

  std::function<void()> bound(void (*command)(const Request&, Console&)) {
    return [command, &request = request_, &console = console_] { command(request, console); };
  }

  std::function<void()> described(std::string (*describe)(const Program&)) {
    return [describe, &request = request_, &console = console_] {
      console.result(describe(firn_program(request, console)));
    };
  }

  Request& request_;
  Console& console_;
};

}  // namespace

Program firn_program(Request& request, Console& console) {
  return {FIRN_VERSION,
          "Compiles PyTorch, Keras, TensorFlow, ONNX and .tflite models for microcontrollers",
          {"firn compile model.onnx --calibrate samples.npy --target cortex-m4 -o out",
           "firn bench kws.tflite --target cortex-m4", "firn compile --help"},
          CommandTable(request, console).all()};
}

}  // namespace firn::cli
