#include "textflag.h"

TEXT ·signalHandler(SB), NOSPLIT, $0-16
	LEAQ handle<>(SB), AX
	MOVQ AX, handler+0(FP)
	LEAQ restore<>(SB), AX
	MOVQ AX, restorer+8(FP)
	RET

// write(signalPipe, info, 1). The kernel passes info in SI, and it starts with the signal's number.
TEXT handle<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ ·signalPipe(SB), DI
	MOVL $1, DX
	MOVL $1, AX
	SYSCALL
	RET

// rt_sigreturn()
TEXT restore<>(SB), NOSPLIT|NOFRAME, $0
	MOVL $15, AX
	SYSCALL
	INT  $3
