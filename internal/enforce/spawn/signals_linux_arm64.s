#include "textflag.h"

TEXT ·signalHandler(SB), NOSPLIT, $0-16
	MOVD $handle<>(SB), R0
	MOVD R0, handler+0(FP)
	MOVD $restore<>(SB), R0
	MOVD R0, restorer+8(FP)
	RET

// write(signalPipe, info, 1). The kernel passes info in R1, and it starts with the signal's number.
TEXT handle<>(SB), NOSPLIT|NOFRAME, $0
	MOVD ·signalPipe(SB), R0
	MOVD $1, R2
	MOVD $64, R8
	SVC
	RET

// rt_sigreturn()
TEXT restore<>(SB), NOSPLIT|NOFRAME, $0
	MOVD $139, R8
	SVC
	UNDEF
