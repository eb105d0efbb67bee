// Bad command lines, bad files and failing disks: a clear message, the right status, and nothing written.
#include "cli/program_test.h"
#include "data/npy.h"

namespace firn {
namespace {

using Refusals = ProgramTest;

TEST_F(Refusals, MalformedCommandLinesGiveStatusTwo) {
  expect_refusal("firn", 2, "a command is required");
  expect_refusal("firn compil m.onnx", 2, "did you mean compile?");
  expect_refusal("firn compile m.onnx", 2, "--output");
  expect_refusal("firn compile m.onnx -o ''", 2, "--output");
  expect_refusal("firn compile m.onnx -o out --calibration x.npy", 2, "did you mean --calibrate?");
  expect_refusal("firn compile m.onnx -o out --target m4", 2, "cortex-m4");
  expect_refusal("firn compile m.onnx -o out --ram lots", 2, "320K");
  expect_refusal("firn compile m.onnx -o out --name ../up", 2, "C identifier");
  expect_refusal("firn check m.onnx --shape x=1xx4", 2, "1x28x28x1");
  expect_refusal("firn check m.onnx --set x", 2, "NAME=VALUE");
}

TEST_F(Refusals, OptionsThatDoNotFitGiveStatusOne) {
  expect_refusal("firn check m.onnx --outputs nothing", 1, "nothing");
  expect_refusal("firn check m.onnx --set x=many", 1, "many");
  expect_refusal("firn check m.onnx --signature serve", 1, "TensorFlow");
  expect_refusal("firn convert m.onnx -o m.bin", 1, ".tflite or .onnx");
  expect_refusal("firn freeze m.onnx -o m.pb", 1, "firn convert");
  expect_refusal("firn compile m.onnx --validate x.npy -o out", 1, "--calibrate");
  expect_refusal("firn compile $EXAMPLE/model.onnx --ram 1K -o out", 1, "--ram allows");
}

TEST_F(Refusals, FilesThatAreNoModelsAreDiagnosed) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"},
      {"PK\x03\x04 archive/data.pkl", "torch.export.save(program, \"model.pt2\")"},
      {"PK\x03\x04 archive/data.pkl archive/constants.pkl", "torch.jit.load"},
      {"PK\x03\x04 model/archive_format", ".pt2 archive is damaged"},
      {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9", "PyTorch"},
      {"\n<!DOCTYPE html>", "HTML"},
      {"{\"class_name\": \"Sequential\"}", "JSON"},
      {"Dear reader", "text file"},
      {"\xff\xff\xff\x01", "no model that firn knows"},
      {read("x.npy"), "NumPy"},
      {read("m.onnx").substr(0, 40), "ONNX"},
  };
  for (const auto& [bytes, words] : cases) {
    folder_.write("bad.onnx", bytes);
    expect_refusal("firn compile bad.onnx -o out", 1, words);
    expect_refusal("firn freeze bad.onnx -o out.onnx", 1, "--> bad.onnx");
  }
  expect_refusal("firn check n.onnx", 1, "did you mean m.onnx");
  expect_refusal("firn check .", 1, "name the file");
}

TEST_F(Refusals, ADeviceIsNoModel) { expect_refusal("firn check /dev/zero", 1, "not a regular file"); }

TEST_F(Refusals, DataMustFitTheInputs) {
  folder_.write("five.npy", data::to_npy(Tensor::from_floats({5}, {1, 2, 3, 4, 5})));
  expect_refusal("firn run m.onnx --input five.npy -o out", 1, "five.npy");
  expect_refusal("firn run m.onnx -o out", 1, "--input");
  expect_refusal("firn compile m.onnx --calibrate absent.npy -o out", 1, "absent.npy");
}

TEST_F(Refusals, NoOutputReplacesAnInput) {
  succeed("firn convert m.onnx -o m.tflite; ln -s m.onnx link.onnx; cp x.npy output_0.npy");
  expect_refusal("firn convert m.onnx -o m.onnx", 1, "overwrite an input");
  expect_refusal("firn freeze link.onnx -o m.onnx", 1, "overwrite an input");
  expect_refusal("firn compile m.tflite -o .", 1, "overwrite an input");
  expect_refusal("firn run m.onnx --input output_0.npy -o .", 1, "overwrite an input");
  succeed("mkdir data; cp x.npy data/output_0.npy; cp -r $EXAMPLE/../{meanpool,checkpoint/checkpoint} .");
  expect_refusal("firn run m.onnx --input data -o data", 1, "overwrite an input");
  expect_refusal("firn compile m.onnx --ops meanpool --name mean_pool -o meanpool", 1, "overwrite an input");
  for (const std::string part : {"meta", "index", "data-00000-of-00001"}) {
    expect_refusal("firn freeze checkpoint -o checkpoint/model.ckpt." + part, 1, "overwrite an input");
  }
  succeed("firn convert $EXAMPLE/model.onnx --external-data -o a.onnx; mv a.onnx b.onnx");
  expect_refusal("firn convert b.onnx --external-data -o a.onnx", 1, "overwrite an input");
}

TEST_F(Refusals, AFailedWriteLeavesEarlierOutputWhole) {
  succeed("firn compile m.onnx -o out");
  // A limit on file size stands in for a full disk: m.h fits, report.html does not.
  expect_refusal("ulimit -f 4; firn compile m.onnx --calibrate x.npy -o out", 1, "cannot write");
  expect_refusal("ulimit -f 4; firn compile m.onnx -o new/folder", 1, "cannot write");
  expect_refusal("firn compile m.onnx -o x.npy/out", 1, "cannot write");
  expect_refusal("firn inspect m.onnx >/dev/full", 1, "standard output");
}

TEST_F(Refusals, OtherFilesInTheOutputFolderStay) {
  EXPECT_EQ(succeed("mkdir -p out/tflm; echo mine >out/tflm/notes; firn compile m.onnx -qo out; cat out/tflm/notes"),
            "mine\n");
}

TEST_F(Refusals, CompilingAgainLeavesNothingOfTheEarlierModel) {
  folder_.write("pool.pbtxt", R"(
      node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "shape" value {
          shape { dim { size: 1 } dim { size: 4 } dim { size: 4 } dim { size: 1 } } } } }
      node { name: "y" op: "MyNet_MeanPool" input: "x"
          attr { key: "kernel" value { i: 2 } } attr { key: "stride" value { i: 2 } } })");
  const std::string pool = "firn compile pool.pbtxt --ops $EXAMPLE/../meanpool -qo out --name ";
  for (const std::string name : {"m", "other"}) {
    succeed(pool + name + "; ls out/tflm/*_adapter.cc");
    EXPECT_THAT(succeed("firn compile m.onnx -o out"), ::testing::HasSubstr("removed"));
    succeed("firn compile m.onnx -o fresh; diff -r out fresh");
  }
  // The user's own files, renamed copies and inputs stay.
  succeed(pool +
          "old; cd out; cp old.c copy.c; echo mine | tee old.h tflm/old_my_kernels.c; "
          "firn compile old.tflite --ops $EXAMPLE/../meanpool --name m -o .");
  EXPECT_EQ(succeed("cd out; LC_ALL=C ls -d copy* old* tflm/old*"),
            "copy.c\nold.h\nold.tflite\ntflm/old_my_kernels.c\n");
}

}  // namespace
}  // namespace firn
