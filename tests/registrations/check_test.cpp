#include "registrations/check.h"

#include <gmock/gmock.h>

#include <random>

namespace firn::registrations {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Files = std::map<std::string, std::string>;

tflite::Model model_with(const std::vector<std::pair<std::string, int32_t>>& custom_operators) {
  tflite::Model model{.subgraphs = {{.operators = {{.code = tflite::Builtin::CONV_2D}}}}};
  for (const auto& [name, version] : custom_operators) {
    model.subgraphs[0].operators.push_back({.custom_name = name, .version = version});
  }
  return model;
}

/// For a model that needs CONV_2D and My_Pool.
Diagnostics diagnose(const Files& files, std::string_view prefix = "") {
  const TemporaryFolder folder;
  for (const auto& [name, text] : files) folder.write(name, text);
  Diagnostics diagnostics;
  diagnostics.attempt([&] {
    check_sources(tflite::needed_operators(model_with({{"My_Pool", 1}})), {folder.path()}, prefix, diagnostics);
  });
  return diagnostics;
}

/// As in "error wrong-case a.cc:3".
std::vector<std::string> findings(const Files& files, std::string_view prefix = "") {
  const Diagnostics diagnostics = diagnose(files, prefix);
  std::vector<std::string> lines;
  for (const Diagnostic& found : diagnostics.all()) {
    lines.push_back(fmt::format("{} {} {}", found.severity == Severity::error ? "error" : "warning", found.code,
                                Path(found.file).filename().string()));
  }
  return lines;
}

/// The resolver is on line 1, and `body` starts on line 2.
Files firmware(int capacity, const std::string& body) {
  return {{"a.cc", fmt::format("tflite::MicroMutableOpResolver<{}> r; void f() {{\n{}\n}}", capacity, body)}};
}

constexpr std::string_view kBoth = R"(r.AddConv2D(); r.AddCustom("My_Pool", &p);)";
std::string both_and(std::string_view more) { return fmt::format("{}\n{}", kBoth, more); }

TEST(Registrations, GivesTheLineThatIsMissing) {
  EXPECT_THAT(findings(firmware(2, both_and(""))), IsEmpty());
  const Diagnostics found = diagnose(firmware(1, R"(r.AddCustom("My_Pool", &p);)"));
  ASSERT_EQ(found.all().size(), 1);
  EXPECT_EQ(found.all()[0].advice, "add `r.AddConv2D();`, and raise the capacity to 2");
  EXPECT_THAT(findings({{"a.cc", "int main() {}"}}), ElementsAre("error no-resolver "));
}

TEST(Registrations, FindsWrongCase) {
  EXPECT_THAT(findings(firmware(2, "r.AddConv2d();\nr.AddCustom(\"my_pool\", &p);")),
              ElementsAre("error wrong-case a.cc:2", "error wrong-case a.cc:3"));
}

TEST(Registrations, FindsDuplicatesButNotAlternatives) {
  EXPECT_THAT(findings(firmware(2, both_and("r.AddConv2D(Register_CONV_2D_INT8());"))),
              ElementsAre("error duplicate-registration a.cc:3"));
  EXPECT_THAT(findings(firmware(2, R"(if (a) r.AddConv2D(x); else if (b) { r.AddConv2D(y); } else r.AddConv2D();
#ifdef FAST
r.AddCustom("My_Pool", &fast);
#else
r.AddCustom("My_Pool", &slow);
#endif)")),
              IsEmpty());
}

TEST(Registrations, FindsSmallCapacityAndUnusedOperators) {
  EXPECT_THAT(findings(firmware(2, both_and("r.AddSoftmax();"))),
              ElementsAre("warning unused-registration a.cc:3", "error resolver-capacity a.cc:1"));
}

TEST(Registrations, SkipsCommentsStringsAndDisabledCode) {
  EXPECT_THAT(findings(firmware(2, R"code(r.AddCustom("My_Pool", &p); /* r.AddConv2D(); */ char q = '"';
log("\" r.AddConv2D(); "); log(R"x(" r.AddConv2D(); )x"); // \
r.AddConv2D();
#if 0
r.AddConv2D();
#endif
menu.AddConv2D();)code")),
              ElementsAre("error missing-operator a.cc:1"));
}

TEST(Registrations, OnlyWarnsOfWhatItCannotKnow) {
  EXPECT_THAT(findings(firmware(2, "r.AddCustom(\"My_Pool\", &p);\n#if USE_CONV\nr.AddConv2D();\n#endif")),
              ElementsAre("warning missing-operator a.cc:1"));
  EXPECT_THAT(findings(firmware(2, "r.AddConv2D();\nfor (auto& op : ops) r.AddCustom(op.name, op.kernel);")),
              ElementsAre("warning missing-operator a.cc:1", "warning unknown-registration a.cc:3"));
}

TEST(Registrations, TakesNamesFromCFilesThatShareTheirHeaders) {
  Files files = firmware(2, "extern const char kName[]; r.AddConv2D(); r.AddCustom(kName, &p);");
  files["config.h"] = "#define VERSION 2\n#define NAMED(x) \"My_\" #x\n";
  files["driver.c"] = "#include \"config.h\"\nint version = VERSION;";
  files["names.c"] = "#include \"config.h\"\n#if VERSION == 2\nconst char kName[] = NAMED(Pool);\n#endif\n";
  EXPECT_THAT(findings(files), IsEmpty());
}

TEST(Registrations, FollowsConstantsAndMacrosAcrossFiles) {
  EXPECT_THAT(findings({{"include/names.h", R"(#pragma once
#define PREFIX "My_"
#define ADD(resolver, op) TF_LITE_ENSURE_STATUS(resolver.Add##op())
namespace old { constexpr int kCount = 9; }
namespace ops { enum { kConv, kCount }; extern const char kName[]; })"},
                        {"names.cc", "#include \"names.h\"\nnamespace ops { const char kName[] = PREFIX \"Pool\"; }"},
                        {"a.cc", R"(#include "names.h"
using Resolver = tflite::MicroMutableOpResolver<(ops::kCount + 1u) / 2>;
void f() { static Resolver r; ADD(r, Conv2D); r.AddCustom(ops::kName, &p); })"}}),
              ElementsAre("error resolver-capacity a.cc:3"));
}

TEST(Registrations, FollowsAResolverThroughFunctionsAndFiles) {
  const std::string helper = R"(template <typename R> void AddPool(R* r) { r->AddCustom("My_Pool", &p); })";
  EXPECT_THAT(
      findings(
          {{"pool.h", helper},
           {"ops.h", "typedef tflite::MicroMutableOpResolver<2> Ops; extern Ops ops;"},
           {"a.cc", "#include \"ops.h\"\nOps ops;\nOps& Get() { return ops; }"},
           {"b.cc",
            "#include \"pool.h\"\n#include \"ops.h\"\nvoid f() { AddPool(&ops); auto& r = Get(); r.AddConv2D(); }"}}),
      IsEmpty());
  EXPECT_THAT(findings({{"a.cc", R"(class Net { public: void Init(); private: tflite::MicroMutableOpResolver<2> r_; };
void Fill(tflite::MicroMutableOpResolver<2>& r) { r.AddConv2D(); r.AddCustom("My_Pool", &p); }
void Net::Init() { Fill(r_); this->r_.AddConv2D(); })"}}),
              ElementsAre("error duplicate-registration a.cc:3"));
}

TEST(Registrations, KnowsOtherWaysToMakeAResolver) {
  for (
      const char* text : {
          R"(auto r = std::make_unique<tflite::MicroMutableOpResolver<1>>(); void f() { r->AddConv2D(); r->AddCustom("My_Pool", &p); })",
          R"(tflite::MicroMutableOpResolver<1>* r = nullptr; void f() { r = new tflite::MicroMutableOpResolver<1>; r->AddConv2D(); (*r).AddCustom("My_Pool", &p); })",
          R"(void f() { static tflite::MicroMutableOpResolver<1> r(reporter); r.AddConv2D(); r.AddCustom("My_Pool", &p); })",
          R"(struct Ops : public tflite::MicroMutableOpResolver<1> { Ops() { AddConv2D(); this->AddCustom("My_Pool", &p); } };)",
          R"(auto Make() { tflite::MicroMutableOpResolver<1> r; r.AddConv2D(); return r; } void f() { auto r = Make(); r.AddCustom("My_Pool", &p); })",
      }) {
    EXPECT_THAT(findings({{"a.cc", text}}), ElementsAre("error resolver-capacity a.cc:1")) << text;
  }
}

TEST(Registrations, TellsResolversApart) {
  const std::string conv = "static tflite::MicroMutableOpResolver<2> r; void g() { r.AddConv2D(); r.AddTanh(); }";
  EXPECT_THAT(findings({{"a.cc", fmt::format("static tflite::MicroMutableOpResolver<2> r; void f() {{ {} }}", kBoth)},
                        {"b.cc", conv}}),
              IsEmpty());
  EXPECT_THAT(findings({{"a.cc", R"(void f() { tflite::MicroMutableOpResolver<1> r; r.AddConv2D(); }
void g() { tflite::MicroMutableOpResolver<1> r; r.AddCustom("My_Pool", &p); })"}}),
              ElementsAre("error missing-operator a.cc:1"));
}

TEST(Registrations, TellsMembersOfOneNameApart) {
  EXPECT_THAT(
      findings(
          {{"a.cc",
            R"(struct A { MicroMutableOpResolver<2> resolver; } a; struct B { MicroMutableOpResolver<1> resolver; } b;
void f() { a.resolver.AddConv2D(); a.resolver.AddCustom("My_Pool", &p); b.resolver.AddConv2D(); })"}}),
      IsEmpty());
}

TEST(Registrations, FindsAMacroWhoseIncludeIsOutsideTheSources) {
  EXPECT_THAT(findings({{"config.h", "#define COUNT 1\n"},
                        {"a.cc", fmt::format("MicroMutableOpResolver<COUNT> r; void f() {{ {} }}", kBoth)}}),
              ElementsAre("error resolver-capacity a.cc:1"));
}

TEST(Registrations, JoinsASketchsTabsAndSkipsTflmItself) {
  EXPECT_THAT(
      findings({{"blink/blink.ino", "namespace { tflite::MicroMutableOpResolver<2> r; }\nvoid setup() { add(); }"},
                {"blink/add.ino", fmt::format("void add() {{ {} }}", kBoth)},
                {"tensorflow/lite/micro/test.cc", "MicroMutableOpResolver<0> r; void f() { r.AddTanh(); }"}}),
      IsEmpty());
}

TEST(Registrations, ChecksCustomNames) {
  EXPECT_THAT(
      findings(firmware(3, both_and("r.AddCustom(\"CONV_2D\", &c);")), "My_"),
      ElementsAre("warning unused-registration a.cc:3", "error name-conflict a.cc:3", "warning name-conflict a.cc:3"));
}

TEST(Registrations, FindsADefinitionInAHeader) {
  Files files = firmware(2, both_and(""));
  files["pool.h"] = R"(extern TFLMRegistration declared; TFLMRegistration* Register(const TFLMRegistration other = {});
inline TFLMRegistration Make() { TFLMRegistration local = {}; return local; } struct S { TFLMRegistration member; };
namespace ops { static TFLMRegistration defined = RegisterOp(Init, Prepare, Eval); })";
  EXPECT_THAT(findings(files), ElementsAre("warning registration-in-header pool.h:3"));
}

TEST(Registrations, StopsMacrosThatGrowWithoutBounds) {
  std::string text = fmt::format("#define M0 \"{}\"\n", std::string(4000, 'x'));
  for (int i = 1; i < 60; ++i) text += fmt::format("#define M{0} M{1} M{1}\n", i, i - 1);
  EXPECT_THAT(findings({{"a.cc", text + "M59"}}), ElementsAre("error limit a.cc:61"));
}

TEST(Registrations, TakesAnyText) {
  const std::vector<std::string> words = {"MicroMutableOpResolver",
                                          "<",
                                          ">",
                                          "2",
                                          "r",
                                          ".",
                                          "AddCustom",
                                          "(",
                                          ")",
                                          "{",
                                          "}",
                                          "[",
                                          "]",
                                          ";",
                                          ",",
                                          "=",
                                          "::",
                                          "if",
                                          "else",
                                          "using",
                                          "enum",
                                          "class",
                                          ":",
                                          "const",
                                          "return",
                                          "\"",
                                          "\n#if",
                                          "\n#define",
                                          "\n",
                                          "\n#include \"a.cc\"\n",
                                          "##",
                                          "#",
                                          "defined",
                                          "TFLMRegistration",
                                          "namespace",
                                          "/*",
                                          "R\""};
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::string text;
    for (int i = 0; i < 60; ++i) text += words[random() % words.size()] + " ";
    EXPECT_TRUE(diagnose({{"a.cc", text}}).has_errors()) << text;  // none of these has AddConv2D
  }
}

TEST(ModelNames, FindsConflicts) {
  const auto messages = [](const tflite::Model& model, std::string_view prefix) {
    Diagnostics diagnostics;
    check_model_names(model, prefix, diagnostics);
    return diagnostics.render();
  };
  EXPECT_EQ(messages(model_with({{"My_A", 1}, {"My_A", 1}, {"SignalWindow", 1}}), "My_"), "");
  EXPECT_THAT(messages(model_with({{"My_A", 1}, {"My_A", 2}}), ""), testing::HasSubstr("two versions, 1 and 2"));
  EXPECT_THAT(messages(model_with({{"My_A", 1}, {"my_a", 1}}), ""), testing::HasSubstr("differ only in case"));
  EXPECT_THAT(messages(model_with({{"Other", 1}}), "My_"), testing::HasSubstr("prefix \"My_\""));
}

}  // namespace
}  // namespace firn::registrations
