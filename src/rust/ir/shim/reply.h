// How a query hands its answers to Rust, one item at a time. Mirrors reply.rs.

#pragma once

#include <llvm/ADT/StringRef.h>

namespace llvm {
class Metadata;
class Value;
} // namespace llvm

class Reply {
  enum Kind : int { Flag, Number, Text, OfValue, OfMetadata, Refusal };
  void *items;
  void (*push)(void *items, Kind, const void *pointer, size_t length, double number);

public:
  void flag(bool flag) const { push(items, Flag, nullptr, 0, flag); }
  void number(double number) const { push(items, Number, nullptr, 0, number); }
  void text(llvm::StringRef text) const { push(items, Text, text.data(), text.size(), 0); }
  // These two take null as well.
  void value(const llvm::Value *value) const { push(items, OfValue, value, 0, 0); }
  void metadata(const llvm::Metadata *item) const { push(items, OfMetadata, item, 0, 0); }
  // Makes the whole query an error about its arguments.
  void refuse(llvm::StringRef why) const { push(items, Refusal, why.data(), why.size(), 0); }
};
