// Interprets the tree of a generated program with C's semantics.
#include "verify/generated/interpreter.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/MathExtras.h"

#include <bit>

namespace dwarfcov::verify::generated {
namespace {

/// An integer is extended to 64 bits according to its type. A floating-point number is exact, so it
/// is kept as a signed count of quarters.
using Value = uint64_t;

Value wrap(Value value, Type type) {
  if (is_floating(type))
    return value;
  return is_signed(type) ? llvm::SignExtend64(value, size_bits(type))
                         : value & llvm::maskTrailingOnes<uint64_t>(size_bits(type));
}

uint64_t bits_of(Value value, Type type) {
  double number = static_cast<double>(static_cast<int64_t>(value)) / 4;
  if (type == Type::f32)
    return std::bit_cast<uint32_t>(static_cast<float>(number));
  if (type == Type::f64)
    return std::bit_cast<uint64_t>(number);
  return value & llvm::maskTrailingOnes<uint64_t>(size_bits(type));
}

Value convert(Value value, Type from, Type to) {
  if (is_floating(from) == is_floating(to))
    return wrap(value, to);
  return is_floating(to) ? value * 4 : wrap(static_cast<int64_t>(value) / 4, to);
}

Value apply(char symbol, Value left, Value right, Type type) {
  switch (symbol) {
  case '+':
    return left + right;
  case '-':
    return left - right;
  case '*':
    return is_floating(type) ? static_cast<int64_t>(left * right) / 4 : left * right;
  case '&':
    return left & right;
  case '|':
    return left | right;
  case '^':
    return left ^ right;
  case 'l':
    return left << right;
  case 'r':
    return is_signed(type) ? static_cast<int64_t>(left) >> right : left >> right;
  case '<':
    return is_signed(type) ? static_cast<int64_t>(left) < static_cast<int64_t>(right)
                           : left < right;
  default:
    llvm_unreachable("the generator draws no other symbol");
  }
}

class Interpreter {
public:
  explicit Interpreter(const Program &program)
      : program(program), scalars(program.scalars.size()), was_unassigned(scalars.size(), true) {
    trace.held.resize(scalars.size());
  }

  ExecutionTrace run() {
    call(program.functions.back(), {});
    return std::move(trace);
  }

private:
  Value evaluate(const Expression &value) {
    const std::vector<Expression> &operands = value.operands;
    switch (value.kind) {
    case Expression::Kind::constant:
      return value.number;
    case Expression::Kind::input:
      return program.inputs[value.number];
    case Expression::Kind::scalar:
      return *scalars[value.number];
    case Expression::Kind::cast:
      return convert(evaluate(operands[0]), operands[0].type, value.type);
    case Expression::Kind::select:
      return evaluate(operands[evaluate(operands[0]) != 0 ? 1 : 2]);
    case Expression::Kind::binary:
      return wrap(
          apply(value.symbol, evaluate(operands[0]), evaluate(operands[1]), operands[0].type),
          value.type);
    case Expression::Kind::whole_struct:
      break;
    }
    llvm_unreachable("a struct is not an operand");
  }

  /// Returns one value for each scalar, so a struct yields one for each member.
  std::vector<Value> evaluate(const std::vector<Expression> &expressions) {
    std::vector<Value> values;
    for (const Expression &expression : expressions) {
      if (expression.kind != Expression::Kind::whole_struct)
        values.push_back(evaluate(expression));
      else
        for (unsigned scalar : program.variables[expression.number].scalars)
          values.push_back(*scalars[scalar]);
    }
    return values;
  }

  void assign(unsigned scalar, Value value) {
    if (!scalars[scalar])
      was_unassigned[scalar] = true;
    Type type = program.scalars[scalar].type;
    scalars[scalar] = wrap(value, type);
    trace.held[scalar].insert(bits_of(*scalars[scalar], type));
  }

  void end_lifetime(unsigned variable) {
    for (unsigned scalar : program.variables[variable].scalars)
      scalars[scalar].reset();
  }

  Value call_external(unsigned tag, Value argument) {
    ExternalCall &call = trace.calls.emplace_back();
    call.state = state;
    call.argument = argument;
    call.was_unassigned = was_unassigned;
    for (size_t scalar = 0; scalar < scalars.size(); ++scalar) {
      call.current.push_back(
          scalars[scalar] ? std::optional(bits_of(*scalars[scalar], program.scalars[scalar].type))
                          : std::nullopt);
      was_unassigned[scalar] = !scalars[scalar];
    }
    state = (state ^ static_cast<uint32_t>(argument)) * 2654435761U + tag;
    return state ^ state >> 15;
  }

  Value call(const Function &function, const std::vector<Value> &arguments) {
    auto argument = arguments.begin();
    for (unsigned parameter : function.parameters)
      for (unsigned scalar : program.variables[parameter].scalars)
        assign(scalar, *argument++);
    Value result = *run_block(function.body);
    for (unsigned parameter : function.parameters)
      end_lifetime(parameter);
    return result;
  }

  /// Like `run`, this gives the function's result if a statement returned.
  std::optional<Value> run_block(const std::vector<Statement> &statements) {
    for (const Statement &statement : statements)
      if (statement.declares)
        for (unsigned scalar : statement.scalars)
          was_unassigned[scalar] = true;
    std::optional<Value> result;
    for (auto statement = statements.begin(); statement != statements.end() && !result; ++statement)
      result = run(*statement);
    for (const Statement &statement : statements)
      if (statement.declares)
        end_lifetime(*statement.declares);
    return result;
  }

  void run_loop(const Statement &loop) {
    unsigned counter = loop.scalars[0];
    for (assign(counter, 0); *scalars[counter] < evaluate(loop.values[0]);
         assign(counter, *scalars[counter] + 1))
      run_block(loop.body);
    end_lifetime(*loop.declares);
  }

  std::optional<Value> run(const Statement &statement) {
    std::vector<Value> values = evaluate(statement.values);
    switch (statement.kind) {
    case Statement::Kind::assign:
    case Statement::Kind::store:
      break;
    case Statement::Kind::call_external:
      values = {call_external(statement.number, values[0])};
      break;
    case Statement::Kind::touch:
      values = {call_external(statement.number, *scalars[statement.scalars[0]])};
      break;
    case Statement::Kind::call:
      values = {call(program.functions[statement.number], values)};
      break;
    case Statement::Kind::branch:
      return run_block(values[0] != 0 ? statement.body : statement.otherwise);
    case Statement::Kind::loop:
      run_loop(statement);
      return std::nullopt;
    case Statement::Kind::return_value:
      return values[0];
    }
    for (size_t i = 0; i < statement.scalars.size(); ++i)
      assign(statement.scalars[i], values[i]);
    return statement.returns_result ? std::optional(values[0]) : std::nullopt;
  }

  const Program &program;
  std::vector<std::optional<Value>> scalars;
  std::vector<bool> was_unassigned;
  uint32_t state = 0;
  ExecutionTrace trace;
};

} // namespace

ExecutionTrace interpret(const Program &program) { return Interpreter(program).run(); }

} // namespace dwarfcov::verify::generated
