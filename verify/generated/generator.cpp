// Generates a random program that is hard on location tracking: many values that are live across
// calls, dead ones that can only be computed back, joins, loops, early exits and inlined calls.
#include "verify/generated/program.h"

#include <random>

namespace dwarfcov::verify::generated {
namespace {

using Kind = Expression::Kind;
using Linkage = Function::Linkage;

/// These limits keep a run at some thousands of instructions.
constexpr unsigned max_calls_per_function = 3;
constexpr unsigned max_nesting = 2;

Expression constant(uint64_t number, Type type) { return {Kind::constant, type, number}; }

Expression cast(Expression value, Type type) {
  return value.type == type ? value : Expression{Kind::cast, type, 0, 0, {std::move(value)}};
}

Expression binary(char symbol, Expression left, Expression right) {
  Type type = symbol == '<' ? Type::i32 : left.type;
  return {Kind::binary, type, 0, symbol, {std::move(left), std::move(right)}};
}

/// C++ leaves the order of arguments open, so no call here uses `random` in two of them.
class Generator {
public:
  explicit Generator(uint64_t seed) : random(seed) { program.seed = seed; }

  Program generate() {
    for (unsigned i = 0; i < 8; ++i)
      program.inputs.push_back(random());
    add_function(Linkage::inlined, 1, 3);
    add_function(chance(50) ? Linkage::internal : Linkage::external, 1, 6);
    add_function(Linkage::inlined, 3, 7);
    add_function(chance(30) ? Linkage::internal : Linkage::external, 8, 18);
    add_function(Linkage::external, 18, 34);
    add_main();
    return std::move(program);
  }

private:
  // The standard distributions differ between libraries; the engine does not.
  unsigned between(unsigned low, unsigned high) { return low + random() % (high - low + 1); }
  bool chance(unsigned percent) { return between(0, 99) < percent; }
  template <typename T> T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, choices.size() - 1)];
  }

  Type any_type() {
    using enum Type;
    return one_of(
        {u32, u32, u32, u32, u64, u64, u64, i32, i32, i64, u8, i8, u16, i16, f32, f64, f64});
  }

  unsigned add_variable(const char *prefix, Type type, std::optional<unsigned> struct_type = {}) {
    Variable variable = {prefix + std::to_string(program.variables.size()), struct_type};
    variable.may_have_stack_slot = struct_type.has_value();
    for (Type member : struct_type ? struct_types()[*struct_type] : std::vector{type}) {
      std::string suffix = struct_type ? ".m" + std::to_string(variable.scalars.size()) : "";
      variable.scalars.push_back(program.scalars.size());
      program.scalars.push_back({variable.name + suffix, member});
    }
    program.variables.push_back(std::move(variable));
    return program.variables.size() - 1;
  }

  unsigned add_struct(const char *prefix) {
    return add_variable(prefix, Type::u32, between(0, struct_types().size() - 1));
  }

  /// Recent variables are likelier, so that chains of dependent values form.
  unsigned any_variable() {
    unsigned last = visible.size() - 1;
    return visible[chance(35) ? last - between(0, std::min(last, 2U)) : between(0, last)];
  }

  unsigned scalar_in(unsigned variable) {
    const std::vector<unsigned> &scalars = program.variables[variable].scalars;
    return scalars[between(0, scalars.size() - 1)];
  }

  /// Loop counters are never assigned, and are the only variables named k.
  unsigned assignable_variable() {
    for (;;)
      if (unsigned variable = any_variable(); program.variables[variable].name[0] != 'k')
        return variable;
  }

  Expression read(unsigned scalar) { return {Kind::scalar, program.scalars[scalar].type, scalar}; }

  Expression as_integer(Expression value, Type type) {
    if (Type from = value.type; is_floating(from))
      value = cast(binary('*', std::move(value), constant(16, from)), Type::i32);
    return cast(std::move(value), type);
  }

  Expression operand(Type type) {
    if (visible.empty())
      return cast({Kind::input, Type::u64, between(0, program.inputs.size() - 1)}, type);
    return as_integer(read(scalar_in(any_variable())), type);
  }

  Expression condition() {
    if (chance(70)) {
      Expression value = operand(Type::u32);
      return binary('&', std::move(value), constant(1U << between(0, 5), Type::u32));
    }
    Type type = one_of({Type::i32, Type::u32, Type::i64});
    Expression left = operand(type);
    return binary('<', std::move(left),
                  chance(50) ? operand(type) : constant(between(1, 200), type));
  }

  Expression integer(Type type) {
    Type wide = size_bits(type) == 64 ? Type::u64 : Type::u32;
    unsigned shape = between(0, 99);
    if (shape < 4)
      return cast(constant(chance(50) ? between(0, 99) : between(0, 0x7fff'ffff), wide), type);
    if (shape < 16)
      return operand(type);
    if (shape < 20)
      return cast(condition(), type);
    if (shape < 25)
      return {Kind::select, type, 0, 0, {condition(), operand(type), operand(type)}};
    if (shape < 30) {
      Expression left = cast(operand(Type::i16), Type::i32);
      Expression right = cast(operand(Type::i8), Type::i32);
      return cast(binary(one_of({'+', '-', '*'}), std::move(left), std::move(right)), type);
    }
    if (shape < 38) {
      char symbol = one_of({'l', 'r'});
      Type shifted = symbol == 'r' && is_signed(type) && size_bits(type) >= 32 ? type : wide;
      Expression value = operand(shifted);
      return cast(binary(symbol, std::move(value), constant(between(1, 13), shifted)), type);
    }
    Expression left = operand(wide);
    Expression right =
        shape < 66 ? constant(between(1, chance(80) ? 2000 : 0xff'ffff), wide) : operand(wide);
    char symbol = one_of({'+', '+', '+', '-', '^', '^', '*', '&', '|'});
    return cast(binary(symbol, std::move(left), std::move(right)), type);
  }

  /// At most one operand is an earlier floating-point value, so magnitudes grow only linearly.
  Expression floating(Type type) {
    std::optional<Expression> earlier;
    for (unsigned tries = 0; tries < 4 && !earlier && !visible.empty(); ++tries)
      if (Expression value = read(scalar_in(any_variable())); is_floating(value.type))
        earlier = cast(std::move(value), type);
    if (earlier && chance(20))
      return *earlier;
    Expression term = constant(between(1, 999), type);
    if (chance(earlier ? 60 : 90)) {
      Expression small = binary('&', operand(Type::u32), constant(0xfff, Type::u32));
      term = binary('*', cast(cast(std::move(small), Type::i32), type), constant(1, type));
    }
    return earlier ? binary(one_of({'+', '-'}), std::move(*earlier), std::move(term)) : term;
  }

  Expression value(Type type) { return is_floating(type) ? floating(type) : integer(type); }

  /// Returns another struct of the same type if there is one, or else a value for each member.
  std::vector<Expression> values_for(unsigned variable) {
    const Variable &wanted = program.variables[variable];
    if (wanted.struct_type)
      for (unsigned other : visible)
        if (program.variables[other].struct_type == wanted.struct_type && chance(60))
          return {{Kind::whole_struct, Type::u32, other}};
    std::vector<Expression> values;
    values.reserve(wanted.scalars.size());
    for (unsigned scalar : wanted.scalars)
      values.push_back(value(program.scalars[scalar].type));
    return values;
  }

  Statement external_call() {
    return {.kind = Statement::Kind::call_external,
            .number = ++last_tag,
            .values = {chance(75) ? operand(Type::u32) : integer(Type::u32)}};
  }

  Statement call(unsigned callee) {
    Statement statement = {.kind = Statement::Kind::call, .number = callee};
    for (unsigned parameter : program.functions[callee].parameters) {
      Type type = program.scalars[program.variables[parameter].scalars[0]].type;
      bool plain = !program.variables[parameter].struct_type && !is_floating(type) && chance(50);
      for (Expression &argument : plain ? std::vector{operand(type)} : values_for(parameter))
        statement.values.push_back(std::move(argument));
    }
    return statement;
  }

  Statement with_declaration(Statement statement, unsigned variable) {
    statement.declares = variable;
    statement.scalars = program.variables[variable].scalars;
    visible.push_back(variable);
    return statement;
  }

  Statement declaration(unsigned variable) {
    return with_declaration({.values = values_for(variable)}, variable);
  }

  Type integer_type() {
    Type type = any_type();
    return is_floating(type) ? Type::u32 : type;
  }

  Statement assignment() {
    unsigned scalar = scalar_in(assignable_variable());
    Type type = program.scalars[scalar].type;
    Statement statement =
        !is_floating(type) && chance(45) ? external_call() : Statement{.values = {value(type)}};
    statement.scalars = {scalar};
    return statement;
  }

  Statement touch() {
    unsigned variable = assignable_variable();
    unsigned scalar = scalar_in(variable);
    if (program.scalars[scalar].type != Type::u32)
      return external_call();
    program.variables[variable].may_have_stack_slot = true;
    return {.kind = Statement::Kind::touch, .scalars = {scalar}, .number = ++last_tag};
  }

  Statement loop(unsigned nesting) {
    // The body may change the bound, but never to more than 4.
    Expression some = cast(binary('&', operand(Type::u32), constant(3, Type::u32)), Type::i32);
    Statement statement = {.kind = Statement::Kind::loop};
    statement.values = {chance(25) ? constant(between(2, 4), Type::i32)
                                   : binary('+', some, constant(between(0, 1), Type::i32))};
    statement = with_declaration(std::move(statement), add_variable("k", Type::i32));
    ++loops;
    statement.body = block(between(1, 4), nesting + 1);
    --loops;
    visible.pop_back();
    return statement;
  }

  Statement branch(unsigned nesting) {
    Statement statement = {.kind = Statement::Kind::branch, .values = {condition()}};
    statement.body = block(between(1, 3), nesting + 1);
    if (chance(60))
      statement.otherwise = block(between(1, 3), nesting + 1);
    return statement;
  }

  Statement statement(unsigned nesting) {
    unsigned shape = between(0, 99);
    if (shape < 10 && nesting < max_nesting)
      return branch(nesting);
    if (shape >= 10 && shape < 16 && nesting < max_nesting)
      return loop(nesting);
    if (shape >= 16 && shape < 30 && calls_left > 0 && !program.functions.empty()) {
      --calls_left;
      unsigned last = program.functions.size() - 1;
      unsigned callee = between(0, loops > 0 ? std::min(last, 1U) : last);
      Statement statement = call(callee);
      return with_declaration(std::move(statement),
                              add_variable("v", program.functions[callee].result));
    }
    if (shape < 30 || shape >= (nesting > 0 ? 72 : 90))
      return assignment();
    if (shape < 33)
      return touch();
    if (shape < 36)
      return external_call();
    if (shape < 39)
      return {.kind = Statement::Kind::store, .values = {integer(Type::u32)}};
    if (shape < 43)
      return declaration(add_struct("v"));
    if (shape % 2 == 0)
      return declaration(add_variable("v", any_type()));
    Statement statement = external_call();
    return with_declaration(std::move(statement), add_variable("v", integer_type()));
  }

  std::vector<Statement> block(unsigned length, unsigned nesting) {
    size_t outer = visible.size();
    std::vector<Statement> statements;
    statements.reserve(length);
    for (unsigned i = 0; i < length; ++i)
      statements.push_back(statement(nesting));
    visible.resize(outer);
    return statements;
  }

  /// The result uses many of the variables, which keeps them all live to the end.
  Statement final_return(Type result) {
    if (is_floating(result))
      return {.kind = Statement::Kind::return_value, .values = {floating(result)}};
    Expression sum = operand(result);
    unsigned percent = between(20, 80);
    for (unsigned variable : visible)
      if (chance(percent))
        sum = binary('^', std::move(sum), as_integer(read(scalar_in(variable)), result));
    if (chance(80))
      return {.kind = Statement::Kind::return_value, .values = {std::move(sum)}};

    unsigned callee = program.functions.size() > 1 && chance(50) ? 1 : 0;
    Statement tail = callee != 0 && program.functions[callee].result == result
                         ? call(callee)
                         : Statement{.kind = Statement::Kind::call_external,
                                     .number = ++last_tag,
                                     .values = {cast(std::move(sum), Type::u32)}};
    tail.returns_result = true;
    return tail;
  }

  void add_function(Linkage linkage, unsigned min_length, unsigned max_length) {
    unsigned length = between(min_length, max_length);
    Function function = {.name = "f" + std::to_string(program.functions.size()),
                         .linkage = linkage,
                         .result = one_of({Type::u32, Type::u32, Type::u64, Type::u64})};
    if (length < 8 && chance(25))
      function.result = one_of({Type::f32, Type::f64});
    visible.clear();
    calls_left = max_calls_per_function;
    for (unsigned count = between(1, linkage == Linkage::inlined ? 3 : 7); count > 0; --count)
      visible.push_back(chance(8) ? add_struct("p") : add_variable("p", any_type()));
    function.parameters = visible;

    // An early return invites shrink-wrapping.
    if (chance(35)) {
      Statement exit = {.kind = Statement::Kind::branch, .values = {condition()}};
      exit.body = {{.kind = Statement::Kind::return_value, .values = {value(function.result)}}};
      function.body.push_back(std::move(exit));
    }
    for (unsigned i = 0; i < length; ++i)
      function.body.push_back(statement(0));
    function.body.push_back(final_return(function.result));
    program.functions.push_back(std::move(function));
  }

  void add_main() {
    Function main = {.name = "main", .linkage = Linkage::main, .result = Type::i32};
    visible.clear();
    main.body.push_back(declaration(add_variable("v", Type::u64)));
    for (unsigned callee : {4, 3, 4, 1, 4}) {
      main.body.push_back(
          with_declaration({.values = {{Kind::input, Type::u64, main.body.size() / 2}}},
                           add_variable("v", Type::u64)));
      Statement statement = call(callee);
      main.body.push_back(with_declaration(std::move(statement),
                                           add_variable("v", program.functions[callee].result)));
    }
    // The second call shows that the first got the right argument.
    main.body.push_back(external_call());
    main.body.push_back(external_call());
    main.body.push_back(
        {.kind = Statement::Kind::return_value, .values = {constant(0, Type::i32)}});
    program.functions.push_back(std::move(main));
  }

  std::mt19937_64 random;
  Program program;
  std::vector<unsigned> visible;
  unsigned last_tag = 0;
  unsigned calls_left = 0;
  unsigned loops = 0;
};

} // namespace

const std::vector<std::vector<Type>> &struct_types() {
  using enum Type;
  static const std::vector<std::vector<Type>> types = {
      {u32, i32}, {u8, i16, u32, u64}, {f32, f32}, {f64, u32, i64}};
  return types;
}

Program generate_program(uint64_t seed) { return Generator(seed).generate(); }

} // namespace dwarfcov::verify::generated
