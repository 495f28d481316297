/* A sixth as a head and a tail: fma(s, head, s * tail) is s / 6, without the bias of one rounded factor and without
 * the cost of a division. */
#ifndef CG_SHARED_SIXTH_H
#define CG_SHARED_SIXTH_H

#define CG_SIXTH_HEAD_F64 0x1.5555555555555p-3
#define CG_SIXTH_TAIL_F64 0x1.5555555555555p-57
#define CG_SIXTH_HEAD_F32 0x1.555554p-3F
#define CG_SIXTH_TAIL_F32 0x1.555556p-27F

#endif
