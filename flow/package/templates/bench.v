// Checks @TOP@ against vectors from tokrtl's software model: once at full speed, and after a reset
// once more with gaps and stalls. It prints PASS, or stops with $fatal. The datasheet has commands.
`timescale 1ns / 1ps
/* verilator lint_off WIDTH */
module @TOP@_tb;
    parameter MEM_DIR = ".";
    localparam IN = @IN@, OUT = @OUT@;  // the bytes of each bus
    localparam KEEP = @KEEP@;  // the bits of tkeep in a vector that goes in
    localparam BEATS_IN = @BEATS_IN@, BEATS_OUT = @BEATS_OUT@, IMAGE_WORDS = @IMAGE_WORDS@;
    localparam PATIENCE = @PATIENCE@;  // clocks with no beat, after which the core has hung

    reg clk = 0, aresetn = 0;
    always #5 clk = !clk;

    // A vector is {tuser, tlast, tkeep, tdata}. Those that go in start with 8 bits of tag.
    reg [8*IN+KEEP+16:0] inputs [0:BEATS_IN-1], beat = 0;
    reg [8*OUT+17:0] outputs [0:BEATS_OUT-1];
    reg s_valid = 0, m_ready = 0, image_valid = 0, image_last = 0;
    reg [31:0] image_word = 0;
    reg [15:0] packets_out = 0;
    wire s_ready, m_valid, m_last;
    wire [8*OUT-1:0] m_data;
    wire [OUT-1:0] m_keep;
    wire [15:0] m_user;
    wire [31:0] latency = 40;
@SURROUNDINGS@
    @TOP@ #(.MEM_DIR(MEM_DIR)) core (
        .aclk(clk), .aresetn(aresetn),
        .s_axis_tdata(beat[8*IN-1:0]), .s_axis_tkeep({IN/KEEP{beat[8*IN +: KEEP]}}),
        .s_axis_tlast(beat[8*IN+KEEP]), .s_axis_tuser(beat[8*IN+KEEP+1 +: 8]),
        .s_axis_tvalid(s_valid), .s_axis_tready(s_ready),
        .m_axis_tdata(m_data), .m_axis_tkeep(m_keep), .m_axis_tlast(m_last),
        .m_axis_tuser(m_user), .m_axis_tvalid(m_valid), .m_axis_tready(m_ready)@CONNECTIONS@
    );

    // No text reads every word of a table, so each ROM's file is checked by its sum.
    reg [@WIDEST@-1:0] words [0:@DEEPEST@-1];
    task check_sum(input [8*160-1:0] file, input integer depth, input [127:0] expected);
        integer n;
        reg [127:0] sum;
        begin
            sum = 0;
            for (n = 0; n < depth; n = n + 1) sum = 3 * sum + words[n];
            if (sum !== expected) $fatal(1, "FAIL: %0s is not as it was generated", file);
        end
    endtask

    integer image, read, n;
    initial begin
        $readmemh({MEM_DIR, "/@TOP@_tb_in.hex"}, inputs);
        $readmemh({MEM_DIR, "/@TOP@_tb_out.hex"}, outputs);
        if (^inputs[BEATS_IN-1] === 1'bx || !inputs[BEATS_IN-1][8*IN+KEEP])
            $fatal(1, "FAIL: no vectors: run in the core's folder, or set MEM_DIR");
@SUMS@        image = @OPEN_IMAGE@;
    end

    integer loaded = 0, offered = 0, received = 0, quiet = 0, resting = 2;
    reg rough = 0;
    reg [31:0] noise = 1, word = 0;
    wire [8*OUT+17:0] got = {m_user, m_last, &m_keep, m_data}, wanted = outputs[received];
    wire [8*OUT+17:0] care = {{18{1'b1}}, {8*OUT{wanted[8*OUT]}}};
    always @(posedge clk) begin
        noise <= {noise[30:0], noise[31] ^ noise[21] ^ noise[1] ^ noise[0]};
        quiet <= quiet + 1;
        resting <= resting > 0 ? resting - 1 : 0;
        aresetn <= resting == 0;
        m_ready <= !rough || noise[7];

        if (aresetn && (!image_valid || image_ready)) begin
            image_valid <= loaded < IMAGE_WORDS;
            if (loaded < IMAGE_WORDS) begin
                for (n = 0; n < 4 && image != 0; n = n + 1) begin
                    read = $fgetc(image);
                    word = {read[7:0], word[31:8]};
                end
                {image_word, image_last} <= {word, loaded == IMAGE_WORDS - 1};
                loaded <= loaded + 1;
                quiet <= 0;
            end
        end

        if (aresetn && loaded == IMAGE_WORDS && !image_valid && (!s_valid || s_ready)) begin
            s_valid <= 0;
            if (offered < BEATS_IN && (!rough || noise[19])) begin
                {s_valid, beat} <= {1'b1, inputs[offered]};
                offered <= offered + 1;
                quiet <= 0;
            end
        end

        if (m_valid && m_ready) begin
            if (received == BEATS_OUT) $fatal(1, "FAIL: more came out than went in");
            if ((got & care) !== wanted || @WRONG_TAG@)
                $fatal(1, "FAIL: beat %0d of the output is %h, not %h", received, got, wanted);
            received <= received + 1;
            packets_out <= packets_out + m_last;
            quiet <= 0;
        end

        if (quiet > PATIENCE) $fatal(1, "FAIL: the core has stopped, after %0d beats", received);
        if (received == BEATS_OUT && quiet == 300) begin
            if (rough) begin
                $display("PASS: %0d packets", packets_out);
                $finish;
            end
            rough <= 1;
            resting <= 1;
            offered <= 0;
            received <= 0;
            packets_out <= 0;
            aresetn <= 0;
        end
    end
endmodule
@MEMORY@/* verilator lint_on WIDTH */
