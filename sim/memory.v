
// External memory behind the read channels of AXI4. The first beat of each read comes `latency`
// clocks after its address. Past the end of FILE, it answers with an error. It has no reset.
module @NAME@ #(
    parameter FILE = "",
    parameter BEATS = 1,
    parameter [63:0] BASE = 0
) (
    input wire clk,
    input wire [31:0] latency,
    input wire [3:0] arid,
    input wire [63:0] araddr,
    input wire [7:0] arlen,
    input wire arvalid, rready,
    output wire arready, rlast, rvalid,
    output wire [3:0] rid,
    output wire [63:0] rdata,
    output wire [1:0] rresp
);
    reg [63:0] beats [0:BEATS-1];
    integer file, n, b, read;
    initial begin
        file = $fopen(FILE, "rb");
        if (file == 0) $fatal(1, "FAIL: cannot open the image");
        for (n = 0; n < BEATS; n = n + 1)
            for (b = 0; b < 8; b = b + 1) begin
                read = $fgetc(file);
                beats[n][8*b +: 8] = read[7:0];
            end
        $fclose(file);
    end

    reg [63:0] addresses [0:255], due [0:255], now = 0;
    reg [7:0] lengths [0:255], newest = 0, oldest = 0, done = 0;
    reg [3:0] ids [0:255];
    wire [63:0] at = (addresses[oldest] - BASE) / 8 + done;
    assign arready = newest + 8'd1 != oldest;
    assign rvalid = newest != oldest && now >= due[oldest];
    assign rid = ids[oldest];
    assign rlast = done == lengths[oldest];
    assign rresp = at < BEATS ? 2'b00 : 2'b11;
    assign rdata = at < BEATS ? beats[at] : 0;
    always @(posedge clk) begin
        now <= now + 1;
        if (arvalid && arready) begin
            addresses[newest] <= araddr;
            ids[newest] <= arid;
            lengths[newest] <= arlen;
            due[newest] <= now + latency;
            newest <= newest + 1;
        end
        if (rvalid && rready) begin
            done <= rlast ? 0 : done + 1;
            if (rlast) oldest <= oldest + 1;
        end
    end
endmodule
