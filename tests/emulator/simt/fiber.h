// Switching between stacks, for x86-64 and aarch64. Included by scheduler.cpp only.
#pragma once

#include <cstdint>

// Saves the caller's context in *from and resumes `to`.
extern "C" __attribute__((visibility("hidden"))) void simt_switch(void** from, void* to);

#if defined(__x86_64__)
asm(R"(
    .pushsection .text
simt_switch:
    .irp r, rbp, rbx, r12, r13, r14, r15
    push %\r
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp r, r15, r14, r13, r12, rbx, rbp
    pop %\r
    .endr
    ret
    .popsection
)");
// Six registers, the return address, and a gap that aligns the stack as a call would.
constexpr int context_words = 8, return_slot = 6;
#elif defined(__aarch64__)
asm(R"(
    .pushsection .text
    .balign 4
    .macro saved_registers op
    \op x29, x30, [sp, #0]
    \op x19, x20, [sp, #16]
    \op x21, x22, [sp, #32]
    \op x23, x24, [sp, #48]
    \op x25, x26, [sp, #64]
    \op x27, x28, [sp, #80]
    \op d8, d9, [sp, #96]
    \op d10, d11, [sp, #112]
    \op d12, d13, [sp, #128]
    \op d14, d15, [sp, #144]
    .endm
simt_switch:
    sub sp, sp, #160
    saved_registers stp
    mov x2, sp
    str x2, [x0]
    mov sp, x1
    saved_registers ldp
    add sp, sp, #160
    ret
    .popsection
)");
constexpr int context_words = 20, return_slot = 1;
#else
#error "the emulator supports x86-64 and aarch64"
#endif

// Returns a context that runs `body`, which must never return, on the stack that ends at `top`.
inline void* make_context(char* top, void (*body)()) {
    void** context = reinterpret_cast<void**>(top) - context_words;
    context[return_slot] = reinterpret_cast<void*>(body);
    return context;
}
