// Hides AVX-512 from a process and its children, so that every library in a comparison picks its
// AVX2 kernels. It is preloaded, and needs Linux on a processor with the `cpuid_fault` flag.

#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

// The AVX-512 features in leaf 7 of CPUID: three registers of subleaf 0, and one of subleaf 1.
enum { IN_EBX = 0xdc230000u, IN_ECX = 0x5842, IN_EDX = 0x80010c, IN_EAX = 0x20 };

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *info, void *context) {
    (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *instruction = (void *)registers[REG_RIP];
    if (instruction[0] != 0x0f || instruction[1] != 0xa2) {
        signal(number, SIG_DFL); // A real fault, which now recurs and ends the process.
        return;
    }
    unsigned eax, ebx, ecx, edx, leaf = registers[REG_RAX], subleaf = registers[REG_RCX];
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, eax, ebx, ecx, edx);
    allow_cpuid(0);
    if (leaf == 7 && subleaf == 0) {
        ebx &= ~IN_EBX;
        ecx &= ~IN_ECX;
        edx &= ~IN_EDX;
    } else if (leaf == 7 && subleaf == 1) {
        eax &= ~IN_EAX;
    }
    registers[REG_RAX] = eax;
    registers[REG_RBX] = ebx;
    registers[REG_RCX] = ecx;
    registers[REG_RDX] = edx;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void trap_cpuid(void) {
    struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    if (sigaction(SIGSEGV, &action, NULL) || allow_cpuid(0)) {
        perror("cannot hide AVX-512");
        _exit(1);
    }
}
