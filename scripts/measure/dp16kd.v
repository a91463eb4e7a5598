// The block RAM of the ECP5, as far as Yosys uses it. Yosys has models of all other cells.
// It is 2,048 rows of 9 bits. A port of 1, 2 or 4 bits leaves the ninth of each row out.
module DP16KD #(
    parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18,
    parameter WRITEMODE_A = "NORMAL", WRITEMODE_B = "NORMAL",
    parameter REGMODE_A = "NOREG", REGMODE_B = "NOREG",
    parameter CLKAMUX = "CLKA", CLKBMUX = "CLKB",
    parameter CSDECODE_A = "0b000", CSDECODE_B = "0b000",
    parameter RESETMODE = "SYNC", ASYNC_RESET_RELEASE = "SYNC", GSR = "AUTO",
@PARAMETERS@
) (
@PORTS@
    input wire CEA, OCEA, CLKA, WEA, RSTA, CSA0, CSA1, CSA2,
    input wire CEB, OCEB, CLKB, WEB, RSTB, CSB0, CSB1, CSB2
);
    localparam [64*320-1:0] INITIAL = {@INITIAL@};
    wire [13:0] ada = {@ADA@}, adb = {@ADB@};
    wire [17:0] dia = {@DIA@}, dib = {@DIB@};
    reg [35:0] read_a = 0, read_b = 0;
    assign {@DOA@} = DATA_WIDTH_B == 36 ? read_b[17:0] : read_a[17:0];
    assign {@DOB@} = DATA_WIDTH_B == 36 ? read_b[35:18] : read_b[17:0];

    reg [8:0] rows [0:2047];
    integer n;
    initial begin
        if (REGMODE_A != "NOREG" || REGMODE_B != "NOREG") $fatal(1, "an output register");
        for (n = 0; n < 2048; n = n + 1) rows[n] = INITIAL[n / 2 * 20 + n % 2 * 9 +: 9];
    end

    function [35:0] word(input integer width, input [13:0] at);
        case (width)
            36: word = {rows[{at[13:5], 2'd3}], rows[{at[13:5], 2'd2}],
                rows[{at[13:5], 2'd1}], rows[{at[13:5], 2'd0}]};
            18: word = {rows[{at[13:4], 1'b1}], rows[{at[13:4], 1'b0}]};
            9: word = rows[at[13:3]];
            default: word = rows[at[13:3]] >> (at[2:0] & -width) & (1 << width) - 1;
        endcase
    endfunction

    // A wide port takes the enables of its rows on the low bits of its address.
    wire [35:0] data = {dib, dia};
    wire [8:0] mask = (1 << DATA_WIDTH_A) - 1 << (ada[2:0] & -DATA_WIDTH_A);
    wire [10:0] row = ada[13:3] & -(DATA_WIDTH_A / 9);
    always @(posedge CLKA) if (CEA) begin
        read_a <= RSTA ? 0 : word(DATA_WIDTH_A, ada);
        if (WEA && DATA_WIDTH_A < 9)
            rows[ada[13:3]] <= rows[ada[13:3]] & ~mask | dia << (ada[2:0] & -DATA_WIDTH_A) & mask;
        if (WEA && DATA_WIDTH_A == 9) rows[row] <= dia[8:0];
        for (n = 0; n < 4; n = n + 1)
            if (WEA && DATA_WIDTH_A > 9 && n < DATA_WIDTH_A / 9 && ada[n])
                rows[row + n] <= data[9*n +: 9];
    end
    always @(posedge CLKB) if (CEB) begin
        read_b <= RSTB ? 0 : word(DATA_WIDTH_B, adb);
        if (WEB) $fatal(1, "a write on port B");
    end
endmodule
