// A generated C program, as a tree that we can both print and interpret.
//
// It has no undefined behaviour and no rounding: integers wrap in unsigned types, and every
// floating-point value is a small multiple of a quarter. A function calls only those before it, so
// a variable has at most one live instance, and its name is unique in the program.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace dwarfcov::verify::generated {

enum class Type { u8, i8, u16, i16, u32, i32, u64, i64, f32, f64 };

inline bool is_floating(Type type) { return type == Type::f32 || type == Type::f64; }
inline bool is_signed(Type type) { return !is_floating(type) && static_cast<int>(type) % 2 == 1; }
inline unsigned size_bits(Type type) {
  return std::array{8U, 8U, 16U, 16U, 32U, 32U, 64U, 64U, 32U, 64U}[static_cast<int>(type)];
}

/// The members of `struct s0`, `struct s1` and so on.
const std::vector<std::vector<Type>> &struct_types();

/// A scalar variable, or one member of a struct variable.
struct Scalar {
  std::string spelling;
  Type type;
};

struct Variable {
  std::string name;
  std::optional<unsigned> struct_type;
  std::vector<unsigned> scalars = {};
  /// Whether it may have a stack slot, which shows garbage until the declaration has run.
  bool may_have_stack_slot = false;
};

struct Expression {
  enum class Kind { constant, input, scalar, whole_struct, cast, binary, select };
  Kind kind = Kind::constant;
  Type type = Type::u32;
  /// The constant (in quarters, if floating), or the index of the input, scalar or variable.
  uint64_t number = 0;
  /// The operator of a binary expression: one of + - * & | ^ <, or l and r for the shifts.
  char symbol = 0;
  std::vector<Expression> operands = {};
};

struct Statement {
  enum class Kind {
    assign,        // scalars = values;
    call_external, // scalars = ext(tag, values[0]);
    touch,         // touch(tag, &scalars[0]);
    call,          // scalars = callee(values...);
    store,         // sink = values[0];
    branch,        // if (values[0]) body else otherwise
    loop,          // for (declares = 0; declares < values[0]; ++declares) body
    return_value,  // return values[0];
  };
  Kind kind = Kind::assign;
  std::optional<unsigned> declares;
  /// The scalars that are assigned. There are none if a call's result is dropped or returned.
  std::vector<unsigned> scalars;
  bool returns_result = false;
  /// The tag of an external call, or the index of the callee.
  unsigned number = 0;
  std::vector<Expression> values;
  std::vector<Statement> body;
  std::vector<Statement> otherwise;
};

struct Function {
  enum class Linkage { inlined, internal, external, main };
  std::string name;
  Linkage linkage = Linkage::external;
  Type result = Type::u32;
  std::vector<unsigned> parameters;
  std::vector<Statement> body;
};

struct Program {
  uint64_t seed = 0;
  /// The program reads these through volatile, so that the compiler cannot know them.
  std::vector<uint64_t> inputs;
  std::vector<Scalar> scalars;
  std::vector<Variable> variables;
  /// The last function is main, which ends with a call of ext.
  std::vector<Function> functions;
};

/// The same seed gives the same program on every host and for every target.
Program generate_program(uint64_t seed);

std::string to_c_source(const Program &program);

/// Returns the source of ext, touch, and an entry point that needs no C library.
std::string runtime_source();
constexpr const char *runtime_entry = "bare_start";

} // namespace dwarfcov::verify::generated
