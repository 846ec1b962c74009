#include "client/cli/parser.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "client/cli/commands.h"
#include "common/base/text.h"

namespace capsd::cli {
namespace {

bool LooksLikeFlag(std::string_view word) { return word.size() > 1 && word[0] == '-'; }

CLI::Option* Declare(CLI::App& app, const Flag& flag) {
  const std::string names =
      flag.short_name.empty() ? std::string(flag.name) : Cat(flag.short_name, ',', flag.name);
  CLI::Option* option = flag.value.empty() ? app.add_flag(names)->disable_flag_override()
                                           : app.add_option(names)->type_name(Cat(flag.value));
  return option->description(Cat(flag.help))->group(Cat(flag.section))->take_all();
}

Error UnknownFlag(const Command& command, std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  for (const Command* other : kCommands) {
    for (const Flag* flag : other->AllFlags()) {
      if (flag->name == name) return {Cat(command.name, " does not take ", name)};
    }
  }
  std::vector<std::string_view> names = {"--help"};
  for (const Flag* flag : command.AllFlags()) names.push_back(flag->name);
  return {Cat("unknown option ", Quoted(name), DidYouMean(name, names))};
}

Status ParseFlags(const Command& command, const std::vector<std::string>& words, Arguments& into) {
  // CLI11 would take the next word for the value.
  for (const std::string& word : words) {
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      return Error{Cat(Printable(word.substr(0, word.size() - 1)), " needs a value after =")};
    }
  }
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  // Declaring a flag is most of the cost of parsing, so those that no word names are left out.
  std::vector<std::pair<const Flag*, const CLI::Option*>> options;
  for (const Flag* flag : command.AllFlags()) {
    const auto names_it = [&](const std::string& word) {
      return word.starts_with(flag->name) || word == flag->short_name;
    };
    if (std::any_of(words.begin(), words.end(), names_it)) {
      options.emplace_back(flag, Declare(app, *flag));
    }
  }
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    const std::string_view said = error.what();
    for (const auto& [flag, option] : options) {
      if (flag->value.empty() && said.starts_with(flag->name.substr(2))) {
        return Error{Cat(flag->name, " takes no value")};
      }
      if (!flag->value.empty() && words.back() == flag->name) {
        return Error{Cat(flag->name, " needs a value: ", flag->name, ' ', flag->value)};
      }
    }
    return Error{Cat(said)};
  }
  for (const auto& [flag, option] : options) {
    if (option->count() > 1 && !flag->repeats && !flag->value.empty()) {
      return Error{Cat(flag->name, " was given more than once")};
    }
    for (const std::string& value : option->results()) {
      // An empty value is most often an unset shell variable, and must not pick another source.
      if (value.empty() || value.starts_with("--")) {
        return Error{Cat(flag->name, " needs a value: ", flag->name, ' ', flag->value)};
      }
      into.AddValue(*flag, value);
    }
  }
  for (std::string& word : app.remaining()) {
    if (LooksLikeFlag(word)) return UnknownFlag(command, word);
    into.AddOperand(std::move(word));
  }
  return {};
}

class Formatter : public CLI::Formatter {
 public:
  explicit Formatter(const Command& command) : command_(command) { column_width(28); }

  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return Cat("\nUsage: capsctl ", command_.name, " [OPTIONS]",
               command_.operands.empty() ? "" : " ", command_.operands, '\n');
  }

 private:
  const Command& command_;
};

}  // namespace

Result<Arguments> ParseArguments(const Command& command, const std::vector<std::string>& words) {
  Arguments arguments;
  const auto mark = std::find(words.begin(), words.end(), "--");
  if (std::any_of(words.begin(), mark, LooksLikeFlag)) {
    if (Status parsed = ParseFlags(command, {words.begin(), mark}, arguments); !parsed) {
      return parsed.error();
    }
  } else {
    for (auto word = words.begin(); word != mark; ++word) arguments.AddOperand(*word);
  }
  for (auto word = mark; word != words.end(); ++word) {
    if (word != mark) arguments.AddOperand(*word);
  }

  const std::vector<std::string>& operands = arguments.operands();
  if (command.operands.empty() && !operands.empty()) {
    return Error{Cat(command.name, " takes no argument, but was given ", Quoted(operands[0]))};
  }
  if (operands.empty() && !command.operands.empty() && command.operands[0] != '[') {
    return Error{Cat(command.name, " needs a ", command.operands)};
  }
  return arguments;
}

std::string Help(const Command& command) {
  CLI::App app(Cat(command.summary, '.'));
  app.formatter(std::make_shared<Formatter>(command));
  app.set_help_flag("-h,--help", "Print this help");
  for (const Flag* flag : command.AllFlags()) Declare(app, *flag);
  std::string text = app.help();
  for (size_t gap = 0; (gap = text.find("\n\n\n")) != std::string::npos;) text.erase(gap, 1);
  return Cat(Trim(text), "\n\n", command.more_details ? command.more_details() : "",
             command.details);
}

}  // namespace capsd::cli
