// Moves beats between files and a core. Verilator and Icarus both run this; each adds a clock.
// beats.in has records of 6 bytes, high one first: a word for a beat, one of an image, or a reset.
// beats.out and items.out have a line for each beat; a reset leaves a -1.
`timescale 1ns / 1ps
module TOKRTL_BENCH (input wire clk);
    localparam IN = @IN@, OUT = @OUT@;  // the bytes of a word in, and of one out
    localparam WORDS = @WORDS@;  // in a beat in
    localparam ENDS_BEAT = 45;  // a bit of a record
    localparam BEAT = 0, IMAGE = 1, RESET = 2;
    localparam AFTERWARD = 256;    // clocks after the last packet in which nothing more may come

    reg aresetn = 0, s_valid = 0, m_ready = 0, image_valid = 0, resetting = 0;
    reg [47:0] beat = 0, next = 0;
    reg [31:0] latency;
    reg [13:0] countdown = 0;
    wire [31:0] image_word = beat[31:0];
    wire image_last = beat[32];
    wire s_ready, m_valid, m_last;
    wire [8*OUT-1:0] m_data;
    wire [OUT-1:0] m_keep;
    wire [15:0] m_user;
    reg [8*IN*WORDS-1:0] s_data, data;
    reg [IN*WORDS-1:0] s_keep, keep;
    reg [7:0] s_user, user;
@SURROUNDINGS@
    @NAME@ core (
        .aclk(clk), .aresetn(aresetn),
        .s_axis_tdata(s_data), .s_axis_tkeep(s_valid ? s_keep : {IN*WORDS{1'bx}}),
        .s_axis_tlast(s_valid ? beat[8*IN+1] : 1'bx), .s_axis_tuser(s_valid ? s_user : 8'bx),
        .s_axis_tvalid(s_valid), .s_axis_tready(s_ready),
        .m_axis_tdata(m_data), .m_axis_tkeep(m_keep), .m_axis_tlast(m_last),
        .m_axis_tuser(m_user), .m_axis_tvalid(m_valid), .m_axis_tready(m_ready)@CONNECTIONS@
    );

    integer beats_in, beats_out, items_out, found, read, n, words;
    reg [63:0] patience;  // clocks with no beat in or out, after which the core has hung
    reg [63:0] beats, packets, offered = 0, received = 0, sent = 0;
    reg [63:0] clock = 0, first = 0, answered = 0, last = 0, busy = 0;
    reg [31:0] gaps, stalls, noise;
    reg trace, lost, is_whole;
    initial begin
        found = $value$plusargs("beats=%d", beats) + $value$plusargs("packets=%d", packets)
            + $value$plusargs("gaps=%d", gaps) + $value$plusargs("stalls=%d", stalls)
            + $value$plusargs("seed=%d", noise) + $value$plusargs("latency=%d", latency)
            + $value$plusargs("patience=%d", patience);
        if (found != 7) $stop;
        trace = $test$plusargs("trace");
        beats_in = $fopen("beats.in", "rb");
        beats_out = $fopen("beats.out", "w");
        items_out = $fopen("items.out", "w");
    end

    // Stream n goes into stage n. A stage that refuses an item is to blame, unless it was lately
    // refused itself: then it passes on the blame of the stage after it.
    localparam STAGES = @STAGES@, LATELY = 32;
    wire [STAGES-1:0] refused = {@REFUSED@};
    reg [63:0] stalls_of [0:STAGES-1], last_refused [0:STAGES];
    integer blame [0:STAGES], stage;
    initial for (stage = 0; stage <= STAGES; stage = stage + 1) begin
        {last_refused[stage], blame[stage]} = 0;
        if (stage < STAGES) stalls_of[stage] = 0;
    end

    always @(posedge clk) begin
        if (|refused)
            for (stage = STAGES - 1; stage >= 0; stage = stage - 1)
                if (refused[stage]) begin
                    if (last_refused[stage + 1] != 0 && clock - last_refused[stage + 1] < LATELY)
                        blame[stage] = blame[stage + 1];
                    else if (last_refused[stage] + 1 != clock) blame[stage] = stage;
                    last_refused[stage] = clock;
                end
        if (refused[0] && first != 0) stalls_of[blame[0]] = stalls_of[blame[0]] + 1;

        noise = noise ^ noise << 13;
        noise = noise ^ noise >> 17;
        noise = noise ^ noise << 5;
        clock <= clock + 1;
        aresetn <= clock > 1;
        m_ready <= noise[31:16] >= stalls;

        if (resetting) begin
            countdown <= countdown - 1;
            if (countdown == 0) aresetn <= 0;
        end
        if (resetting && !aresetn) begin
            $fwrite(beats_out, "-1\n");
            sent <= beat[31:0];
            resetting <= 0;
        end
        if (s_valid && s_ready && first == 0) first <= clock;
        if (s_valid && s_ready || image_valid && image_ready || resetting) begin
            busy <= clock;
            if (offered % 4096 < WORDS && !resetting) begin
                $display("offered %0d", offered);
                $fflush;
            end
        end
        if (aresetn && (!s_valid || s_ready) && (!image_valid || image_ready) && !resetting) begin
            {s_valid, image_valid} <= 0;
            if (beats_in == 0) $stop;  // a file that only $fgetc uses is lost by Verilator 5.006
            if (offered < beats && noise[15:0] >= gaps) begin
                {data, keep, is_whole} = {{8*IN*WORDS{1'bx}}, {IN*WORDS+1{1'b0}}};
                for (words = 0; !is_whole; words = words + 1) begin
                    for (n = 0; n < 6; n = n + 1) begin
                        read = $fgetc(beats_in);
                        next = {next[39:0], read[7:0]};
                    end
                    if (words == 0) user = next[8*IN+2 +: 8];
                    if (next[8*IN]) data[8*IN*words +: 8*IN] = next[8*IN-1:0];
                    keep[IN*words +: IN] = {IN{next[8*IN]}};
                    // With gaps, some beats are not full.
                    is_whole = words == WORDS - 1 || next[47:46] != BEAT || next[ENDS_BEAT]
                        || gaps != 0 && noise[23:16] % (4 * WORDS) == words;
                end
                {beat, s_data, s_keep, s_user} <= {next, data, keep, user};
                s_valid <= next[47:46] == BEAT;
                image_valid <= next[47:46] == IMAGE;
                resetting <= next[47:46] == RESET;
                countdown <= next[45:32];
                offered <= offered + words;
            end
        end

        if (m_valid && m_ready) begin
            $fwrite(beats_out, "%0d\n", {m_user, m_last, &m_keep, m_data});
            if (m_last) sent <= sent + 1;
            if (answered == 0) answered <= clock;
            last <= clock;
            // More beats than any input could give are no sign of life.
            received <= received + 1;
            if (received < 4096 * offered + 65536 * (sent + 1)) busy <= clock;
        end
        if (trace) begin
@TAPS@
        end
        lost = (m_valid ^ s_ready) === 1'bx;
        if (lost) $fwrite(beats_out, "x\n");
        if (lost || sent > packets || clock - busy > (sent == packets ? AFTERWARD : patience)) begin
            if (last > first) $display("clocks %0d %0d", last - first + 1, answered - first);
            else $display("clocks 0 0");
            for (n = 0; n < STAGES; n = n + 1) $display("stalls %0d", stalls_of[n]);
            $fclose(beats_out);
            $fclose(items_out);
            $finish;
        end
    end
endmodule
@MEMORY@
`ifndef VERILATOR
module TOKRTL_CLOCK;
    reg clk = 0;
    always #5 clk = !clk;
    TOKRTL_BENCH bench (.clk(clk));
endmodule
`endif
