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
      : program(program), slots(program.slots.size()), was_unassigned(slots.size(), true) {
    history.held.resize(slots.size());
  }

  History run() {
    call(program.functions.back(), {});
    return std::move(history);
  }

private:
  Value evaluate(const Expression &value) {
    const std::vector<Expression> &operands = value.operands;
    switch (value.kind) {
    case Expression::Kind::constant:
      return value.number;
    case Expression::Kind::input:
      return program.inputs[value.number];
    case Expression::Kind::slot:
      return *slots[value.number];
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

  /// One value for each scalar, with structs spread out.
  std::vector<Value> evaluate(const std::vector<Expression> &expressions) {
    std::vector<Value> values;
    for (const Expression &expression : expressions) {
      if (expression.kind != Expression::Kind::whole_struct)
        values.push_back(evaluate(expression));
      else
        for (unsigned slot : program.variables[expression.number].slots)
          values.push_back(*slots[slot]);
    }
    return values;
  }

  void assign(unsigned slot, Value value) {
    if (!slots[slot])
      was_unassigned[slot] = true;
    Type type = program.slots[slot].type;
    slots[slot] = wrap(value, type);
    history.held[slot].insert(bits_of(*slots[slot], type));
  }

  void forget(unsigned variable) {
    for (unsigned slot : program.variables[variable].slots)
      slots[slot].reset();
  }

  Value call_external(unsigned tag, Value argument) {
    ExternalCall &call = history.calls.emplace_back();
    call.state = state;
    call.argument = argument;
    call.was_unassigned = was_unassigned;
    for (size_t slot = 0; slot < slots.size(); ++slot) {
      call.current.push_back(slots[slot]
                                 ? std::optional(bits_of(*slots[slot], program.slots[slot].type))
                                 : std::nullopt);
      was_unassigned[slot] = !slots[slot];
    }
    state = (state ^ static_cast<uint32_t>(argument)) * 2654435761U + tag;
    return state ^ state >> 15;
  }

  Value call(const Function &function, const std::vector<Value> &arguments) {
    auto argument = arguments.begin();
    for (unsigned parameter : function.parameters)
      for (unsigned slot : program.variables[parameter].slots)
        assign(slot, *argument++);
    Value result = *run_block(function.body);
    for (unsigned parameter : function.parameters)
      forget(parameter);
    return result;
  }

  /// These give the function's result if it returned.
  std::optional<Value> run_block(const std::vector<Statement> &statements) {
    for (const Statement &statement : statements)
      if (statement.declares)
        for (unsigned slot : statement.slots)
          was_unassigned[slot] = true;
    std::optional<Value> result;
    for (auto statement = statements.begin(); statement != statements.end() && !result; ++statement)
      result = run(*statement);
    for (const Statement &statement : statements)
      if (statement.declares)
        forget(*statement.declares);
    return result;
  }

  void run_loop(const Statement &loop) {
    unsigned counter = loop.slots[0];
    for (assign(counter, 0); *slots[counter] < evaluate(loop.values[0]);
         assign(counter, *slots[counter] + 1))
      run_block(loop.body);
    forget(*loop.declares);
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
      values = {call_external(statement.number, *slots[statement.slots[0]])};
      break;
    case Statement::Kind::call:
      values = {call(program.functions[statement.number], values)};
      break;
    case Statement::Kind::branch:
      return run_block(values[0] != 0 ? statement.body : statement.otherwise);
    case Statement::Kind::loop:
      run_loop(statement);
      return std::nullopt;
    case Statement::Kind::leave:
      return values[0];
    }
    for (size_t i = 0; i < statement.slots.size(); ++i)
      assign(statement.slots[i], values[i]);
    return statement.returns_result ? std::optional(values[0]) : std::nullopt;
  }

  const Program &program;
  std::vector<std::optional<Value>> slots;
  std::vector<bool> was_unassigned;
  uint32_t state = 0;
  History history;
};

} // namespace

History interpret(const Program &program) { return Interpreter(program).run(); }

} // namespace dwarfcov::verify::generated
