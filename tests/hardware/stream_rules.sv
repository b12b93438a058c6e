// What it means for `dut` to carry a stream faithfully from one input port to each of WAYS output ports.
// Every input of this module is free in every cycle, so a proof covers all data, all stalls and all resets.
// CAPACITY bounds the elements inside or on offer, and PATIENCE the cycles with work to do and no valid output.
module stream_rules #(parameter `PARAMETERS) (
  input aclk, want_reset, want_offer, want_follow,
  input [IN_LANES*BITS-1:0] fresh,
  input [3:0] lane,
  input [WAYS-1:0] ready
);
  localparam COUNT = $clog2(CAPACITY + IN_LANES + 1), PLACE = $clog2(SIZE + 1);

  reg started = 0;
  always @(posedge aclk) started <= 1;
  wire aresetn = started && !want_reset;

  // A source that obeys the handshake. An element counts as sent from the cycle in which it is first on offer.
  reg offered;
  reg [IN_LANES*BITS-1:0] beat;
  reg [PLACE-1:0] sent;
  wire accepted;
  wire loads = want_offer && (!offered || accepted);
  wire [PLACE-1:0] arriving = !loads ? 0 : SIZE - sent < IN_LANES ? SIZE - sent : IN_LANES;
  always @(posedge aclk) begin
    if (!offered || accepted) {offered, beat} <= {want_offer, fresh};
    sent <= sent + arriving == SIZE ? 0 : sent + arriving;
    if (!aresetn) {offered, sent} <= 0;
  end

  wire [WAYS-1:0] valid, last, owed;
  wire [7:0] data[WAYS];
  dut dut(.aclk, .aresetn, .s_axis_0_tdata(8'(beat)), .s_axis_0_tvalid(offered), .s_axis_0_tready(accepted),
          .s_axis_0_tlast(1'b0) `OUTPUT_PINS);

  for (genvar i = 0; i < WAYS; i++) begin : way
    reg [PLACE-1:0] received;
    reg [COUNT-1:0] pending;
    wire [PLACE-1:0] lanes = SIZE - received < OUT_LANES ? SIZE - received : OUT_LANES;
    wire [PLACE-1:0] leaving = valid[i] && ready[i] ? lanes : 0;
    assign owed[i] = pending >= lanes;

    // Any one element may be followed, so what holds of it holds of all.
    reg following, stalled;
    reg [COUNT-1:0] ahead;
    reg [BITS-1:0] followed;
    reg [OUT_LANES*BITS-1:0] shown;
    always @(posedge aclk) begin
      received <= received + leaving == SIZE ? 0 : received + leaving;
      pending <= pending + arriving - leaving;
      if (following) begin
        following <= ahead >= leaving;
        ahead <= ahead - leaving;
      end else if (want_follow && lane < arriving) begin
        following <= 1;
        ahead <= pending - leaving + lane;
        followed <= fresh >> lane * BITS;
      end
      {stalled, shown} <= {valid[i] && !ready[i], data[i][OUT_LANES*BITS-1:0]};
      if (!aresetn) {received, pending, following, stalled} <= 0;
    end

    always @* if (aresetn) begin
      assert (!valid[i] || owed[i]);  // Nothing is repeated or made up.
      assert (pending <= CAPACITY);  // Nothing is swallowed.
      if (valid[i] && following && ahead < lanes) assert (BITS'(data[i] >> ahead * BITS) == followed);
      if (stalled) assert (valid[i] && data[i][OUT_LANES*BITS-1:0] == shown);
      if (valid[i]) assert (last[i] == (received + lanes == SIZE));
    end
  end

  // Results come with no help from a sink or from further input, and an idle circuit takes what it is offered.
  reg [2:0] waited;
  wire stuck = |(owed & ~valid) || offered && !accepted && !(|valid);
  always @(posedge aclk) waited <= aresetn && stuck && !(|(valid & ready)) ? waited + 1 : 0;
  always @* if (aresetn) assert (waited <= PATIENCE);
endmodule
