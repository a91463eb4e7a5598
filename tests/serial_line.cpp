// Clocks a board's top module, with its serial line on standard input and output.
#include <fcntl.h>
#include <unistd.h>

#include "Vboard.h"

int main() {
    Vboard board;
    fcntl(0, F_SETFL, O_NONBLOCK);
    const pid_t parent = getppid();
    unsigned sending = 0, received = 0;
    int since_start = -1;
    for (long clock = 0; clock % 65536 || getppid() == parent; clock++) {
        if (clock % DIVISOR == 0) {
            unsigned char byte;
            if (!sending && read(0, &byte, 1) == 1) sending = (0x100 | byte) << 1;
            board.rx = !sending || sending & 1;
            sending >>= 1;
        }
        if (since_start < 0 && clock > 0 && !board.tx) since_start = 0;
        if (since_start >= 0 && since_start++ % DIVISOR == DIVISOR / 2) {
            received = received >> 1 | board.tx << 9;
            if (since_start > 9 * DIVISOR) {
                const unsigned char byte = received >> 1;
                while (write(1, &byte, 1) != 1) usleep(1000);
                since_start = -1;
            }
        }
        board.clk = 0;
        board.eval();
        board.clk = 1;
        board.eval();
    }
}
