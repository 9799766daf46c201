#include "go_asm.h"
#include "textflag.h"

// FILL puts the byte in AX into all 32 bytes of a register.
#define FILL(x, y) \
	VMOVQ        AX, x; \
	VPBROADCASTB x, y

// CLASSIFY makes three masks of 32 bytes.
#define CLASSIFY(offset, found, specials, blanks) \
	VMOVDQU   offset(SI), Y0; \
	VPCMPEQB  Y9, Y0, Y1;     \
	VPCMPEQB  Y10, Y0, Y2;    \
	VPCMPEQB  Y11, Y0, Y3;    \
	VPOR      Y2, Y1, Y1;     \
	VPOR      Y3, Y1, Y1;     \
	VPCMPEQB  Y8, Y0, Y2;     \
	VPOR      Y1, Y2, Y2;     \
	VPCMPGTB  Y0, Y12, Y3;    \
	VPANDN    Y3, Y2, Y3;     \
	VPMOVMSKB Y2, found;      \
	VPMOVMSKB Y1, specials;   \
	VPMOVMSKB Y3, blanks

// EMIT writes the position of the lowest bit of AX, and clears that bit.
#define EMIT(offset) \
	TZCNTQ AX, DX;        \
	BLSRQ  AX, AX;        \
	ADDL   R12, DX;       \
	MOVL   DX, offset(BX)

// func scanAVX2(s *stops, text string, base int, separator byte)
//
// DI is s, SI the text, R12 its place in the block and R13 the place of its end.
// R8 and R9 are the lengths of positions and specials.
TEXT ·scanAVX2(SB), NOSPLIT, $0-33
	MOVQ    s+0(FP), DI
	MOVQ    text_base+8(FP), SI
	MOVQ    base+24(FP), R12
	MOVQ    text_len+16(FP), R13
	ADDQ    R12, R13
	MOVQ    (stops_positions+8)(DI), R8
	MOVQ    (stops_specials+8)(DI), R9
	MOVBLZX separator+32(FP), AX
	FILL(X8, Y8)
	MOVL    $0x0a, AX                   // LF
	FILL(X9, Y9)
	MOVL    $0x0d, AX                   // CR
	FILL(X10, Y10)
	MOVL    $0x22, AX                   // quote
	FILL(X11, Y11)
	MOVL    $0x21, AX                   // as signed bytes, those above 0x7f are less than this too
	FILL(X12, Y12)

stride:
	CMPQ R12, R13
	JGE  done

	// AX marks the stops, BX the specials and CX the blanks.
	CLASSIFY(0, AX, BX, CX)
	CLASSIFY(32, DX, R10, R11)
	SHLQ $32, DX
	SHLQ $32, R10
	SHLQ $32, R11
	ORQ  DX, AX
	ORQ  R10, BX
	ORQ  R11, CX

	MOVQ stops_lastStop(DI), DX
	LEAQ (DX)(AX*2), DX
	ANDQ CX, DX
	MOVQ stops_lastBlank(DI), R10
	LEAQ (R10)(CX*2), R10
	ANDQ AX, R10
	ORQ  R10, DX
	ORQ  DX, stops_touching(DI)
	MOVQ AX, DX
	SHRQ $63, DX
	MOVQ DX, stops_lastStop(DI)
	SHRQ $63, CX
	MOVQ CX, stops_lastBlank(DI)

	// A special's index is the number of stops before it.
	MOVQ stops_specials(DI), R10

special:
	// One is written whether or not there is one, since a branch on that is a coin toss.
	BLSMSKQ BX, DX
	ANDQ    AX, DX
	POPCNTQ DX, DX
	LEAL    -1(R8)(DX*1), DX
	MOVL    DX, (R10)(R9*4)
	CMPQ    BX, $1
	SBBQ    $-1, R9
	BLSRQ   BX, BX
	JNZ     special

	MOVQ    stops_positions(DI), BX
	LEAQ    (BX)(R8*4), BX
	POPCNTQ AX, DX
	ADDQ    DX, R8

positions:
	EMIT(0)
	EMIT(4)
	EMIT(8)
	EMIT(12)
	EMIT(16)
	EMIT(20)
	EMIT(24)
	EMIT(28)
	EMIT(32)
	EMIT(36)
	ADDQ  $40, BX
	TESTQ AX, AX
	JNZ   positions

	ADDQ $64, SI
	ADDQ $64, R12
	JMP  stride

done:
	MOVQ R8, (stops_positions+8)(DI)
	MOVQ R9, (stops_specials+8)(DI)
	VZEROUPPER
	RET
